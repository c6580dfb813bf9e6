#pragma once

#include <array>
#include <cstdint>

#include "kernels/pairs/tree.hpp"
#include "kernels/particles/readout.hpp"

namespace gpusim {

/// Finds the particles of an isolated system that their own gravity binds, by iterated unbinding.
/// The result depends on the particles alone: not on their layout, nor on an earlier call.
class RemnantFinder {
 public:
  static constexpr int kRadii = 5;

  /// In internal units and fixed-point mass. All is zero where nothing is bound.
  struct Result {
    std::int64_t count = 0;
    double mass = 0;
    Triple<double> centre{}, velocity{};  ///< Means by mass.
    std::array<double, kRadii> radii{};   ///< About that centre.
  };

  /// `potential_unit` is a pair potential of 1, in the square of the unit of velocity. The radii
  /// hold `shares` of the bound mass.
  RemnantFinder(Device& device, const Problem& problem, double potential_unit,
                const std::array<double, kRadii>& shares);

  static std::uint64_t bytes_for(const Problem& problem);

  /// `source` must be synchronised, and have the slot of each row.
  Result find(const ReadoutSource& source);

  /// On the device, by row: 1 for those that the last call found bound, and else 0.
  [[nodiscard]] const std::uint8_t* is_bound() const { return is_bound_.data(); }

 private:
  double potential_unit_;
  std::array<double, kRadii> shares_;
  FoldScratch sums_;
  Bodies bodies_;
  Tree tree_;
  Buffer<Vec3> velocities_;
  Buffer<std::uint8_t> is_bound_;
};

}  // namespace gpusim
