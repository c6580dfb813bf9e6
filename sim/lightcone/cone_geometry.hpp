#pragma once

#include <vector>

#include "kernels/maps/cone_crossings.hpp"
#include "sim/engine/drift_watcher.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// c / H0, in the run's unit of length.
double hubble_distance(const Plan& plan);

/// The comoving distance to what is seen as it was at `a`, from a = 1. It is negative after that.
double distance_to(const Plan& plan, double a);

/// The past lightcone of [lightcone], in flat space.
class ConeGeometry {
 public:
  explicit ConeGeometry(const Plan& plan);

  /// In the run's unit.
  [[nodiscard]] double depth() const { return depth_; }
  [[nodiscard]] double scale_factor_at(double distance) const;

  [[nodiscard]] bool meets(const DriftSpan& span) const;

  /// Within a drift, positions are taken as linear in the growth factor. That is exact for bulk
  /// flows, however long the step.
  [[nodiscard]] ConeSweep sweep(const DriftSpan& span) const;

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

  const Plan& plan_;
  double depth_;
  Table distance_, growth_;
};

}  // namespace gpusim
