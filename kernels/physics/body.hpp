#pragma once

#include "layouts/particle.hpp"

// What the pair forces take and give, with G = 1 and a total mass of about 1.

namespace gpusim {

struct alignas(16) Body {
  Vec3 position;
  float mass;
};

/// The sums of m dx / r^3 and of -m / r.
struct alignas(16) Acceleration {
  Vec3 force;
  float potential;
};

enum class Wanted { forces, potentials };

/// Softenings are at least this, so that 1 / r^3 is a float even for coincident particles.
inline constexpr float kLeastSofteningRadius = 0x1p-40F;

/// Each particle's softening radius: where the spline turns Newtonian, or Plummer's length.
/// A pair takes the larger of its two.
struct Softening {
  static constexpr int kMostRanges = 8;
  static constexpr double kSplineRadius = 2.8;  // Plummer-equivalent softenings

  bool is_plummer = false;
  int ranges = 1;
  std::uint64_t first_rows[kMostRanges] = {};  ///< In the input.
  float radii[kMostRanges] = {kLeastSofteningRadius};
  GlobalIndices global_indices{};

  [[nodiscard]] GPUSIM_HD bool is_mixed() const { return ranges > 1; }

  [[nodiscard]] GPUSIM_HD float softening_radius(std::uint64_t row) const {
    float found = radii[0];
    GPUSIM_NO_UNROLL
    for (int i = 1; i < ranges; ++i)
      found = global_indices[row] >= first_rows[i] ? radii[i] : found;
    return found;
  }

  /// What is added to the square of a pair's distance.
  [[nodiscard]] GPUSIM_HD float squared_offset(float pair_radius) const {
    return is_plummer ? pair_radius * pair_radius
                      : kLeastSofteningRadius * kLeastSofteningRadius / 16;
  }
};

}  // namespace gpusim
