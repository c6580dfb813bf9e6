#pragma once

#include <vector>

#include "io/log.hpp"
#include "io/output/snapshot_writer.hpp"

// SWIFT runs type 1 by gravity alone, and in a comoving run type 2 as well. It takes the others for
// gas, sinks, stars, black holes and neutrinos, and skips them unless it has their physics. So its
// initial conditions merge them. The rows keep their order, since the types ascend.

namespace gpusim {

/// The type under which a file in SWIFT's format holds the particles of `type`.
int swift_type(const SnapshotInfo& info, int type);

/// With those types, and the ranges that then share one joined.
template <class Range>
std::vector<Range> in_swift_types(const SnapshotInfo& info, const std::vector<Range>& ranges) {
  std::vector<Range> merged;
  for (const Range& range : ranges) {
    const int type = swift_type(info, range.type);
    if (merged.empty() || merged.back().type != type) merged.push_back({type});
    merged.back().count += range.count;
  }
  return merged;
}

/// Says which types are merged, or else which SWIFT would skip.
void report_swift_types(const SnapshotInfo& info, const std::vector<TypeRange>& types,
                        const Log& log);

}  // namespace gpusim
