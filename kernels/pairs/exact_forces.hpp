#pragma once

#include <cstdint>
#include <vector>

#include "kernels/pairs/tree.hpp"

namespace gpusim {

using Double3 = Triple<double>;

/// The forces on a few targets, summed in double precision: in a periodic box, by Ewald's method.
/// It shares no arithmetic with the forces that it is there to check.
class ExactForces {
 public:
  static constexpr std::int64_t kMostTargets = 256;

  struct Target {
    Vec3 position;
    float softening_radius;
    Vec3 remainder{};  ///< Of an extended position.
  };

  /// `whole` is the problem of all the ranks.
  ExactForces(Device& device, const Problem& whole);

  /// From the bodies that are the tree's targets. Of the tree, it uses only their order.
  [[nodiscard]] std::vector<Double3> operator()(const Tree& tree,
                                                const std::vector<Target>& targets) const;

 private:
  /// Adds up the parts' sums in order, and returns them.
  [[nodiscard]] std::vector<double> totals(std::int64_t values) const;
  void add_waves(const Tree& tree, const std::vector<Target>& targets,
                 std::vector<Double3>& forces) const;

  Device* device_;
  std::int64_t parts_;  ///< The sources are summed in this many runs, side by side.
  Buffer<Target> targets_;
  Buffer<double> sums_;
};

}  // namespace gpusim
