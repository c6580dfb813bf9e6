#pragma once

#include <vector>

#include "io/output/snapshot_writer.hpp"
#include "layouts/particle.hpp"
#include "sim/plan/plan.hpp"

// Which particles go into this rank's file of a snapshot. Both calls are collective.

namespace gpusim {

struct SnapshotRows {
  std::vector<Row> chosen;  ///< A subsample's, among the rank's I/O rows; else empty.
  ParticleLabels labels;    ///< Of the file's particles. A subsample's masses keep the total.
};

SnapshotRows choose_snapshot_rows(const Plan& plan);

/// What the files of all the ranks must agree on.
SnapshotSet describe_snapshot_set(const Plan& plan, const SnapshotInfo& info,
                                  const ParticleLabels& own);

}  // namespace gpusim
