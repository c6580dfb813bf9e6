#pragma once

#include <vector>

#include "gpusim/results.hpp"
#include "kernels/maps/cone_crossings.hpp"
#include "sim/engine/drift_watcher.hpp"
#include "sim/plan/choose_lightcone.hpp"

namespace gpusim {

/// The past lightcone of [lightcone], in flat space.
class ConeGeometry {
 public:
  explicit ConeGeometry(const Plan& plan);

  /// In the run's unit.
  [[nodiscard]] double depth() const { return depth_; }
  [[nodiscard]] double scale_factor_at(double distance) const;
  [[nodiscard]] const std::vector<BoxShell>& shells() const { return shells_; }

  [[nodiscard]] bool meets(const DriftSpan& span) const;

  /// One for each shell that the drift meets, the farthest first. Within a drift, positions are
  /// taken as linear in the growth factor. That is exact for bulk flows, however long the step.
  [[nodiscard]] std::vector<ConeSweep> sweeps(const DriftSpan& span) const;

  /// The copies of the box that a sweep may find a crossing in.
  [[nodiscard]] std::vector<Vec3> copies(const ConeSweep& sweep) const;

 private:
  /// A function of ln a, with its derivative, at the nodes of an even grid that has one at 0.
  struct Table {
    int first = 0;
    std::vector<double> values, slopes;

    [[nodiscard]] double at(double log_a) const;
    [[nodiscard]] double slope_at(double log_a) const;
    [[nodiscard]] double inverse(double value) const;
  };

  [[nodiscard]] double log_time(const DriftSpan::Instant& instant) const;
  /// Without what belongs to a shell.
  [[nodiscard]] ConeSweep whole_sweep(const DriftSpan& span) const;

  const Plan& plan_;
  double depth_;
  std::vector<BoxShell> shells_;
  Table distance_, growth_;
};

}  // namespace gpusim
