#pragma once

#include "kernels/potentials/local_field.hpp"

namespace gpusim::potentials {

/// The softened needle of Long and Murali (1992), along x: -G M / 2a ln((S + 2a) / (S - 2a)). S is
/// the sum of sqrt((x +- a)^2 + y^2 + (b + sqrt(z^2 + c^2))^2), the distances from its two ends.
struct Bar {
  static constexpr const char* kName = "bar";
  static constexpr std::array kParameters{kMass, length("a", false), length("b"), length("c")};
  static constexpr bool kIsAxisymmetric = false;

  template <class Real>
  GPUSIM_HD static LocalField<Real> at(const Real* p, const Triple<Real>& x, Real tiny) {
    const Real mass = p[0], a = p[1], b = p[2], c = p[3];
    const Real height2 = std::fma(x.z, x.z, std::fma(c, c, tiny));
    const Real per_height = over_root(height2);
    const Real above = std::fma(height2, per_height, b);
    const Real across2 = std::fma(x.y, x.y, above * above);
    const Real behind = std::sqrt(std::fma(x.x + a, x.x + a, across2));
    const Real ahead = std::sqrt(std::fma(x.x - a, x.x - a, across2));
    const Real sum = behind + ahead;
    const Real product = behind * ahead;

    // (S^2 - 4 a^2) / 2 is product + excess, which cancels beside the needle.
    const Real excess = std::fma(x.x - a, x.x + a, across2);
    const Real per_gap =
        excess < 0 ? (product - excess) * over(4 * a * a * across2) : over(product + excess);
    const Real along = 2 * mass * over(product) * over(sum);
    const Real across = mass * sum * over(product) * per_gap;
    // A needle of no thickness would ask for steps of no length.
    const Real sharpest = 300 * over(a);
    const Real per_length2 =
        at_most(2 * (excess < 0 ? over(across2) : per_gap), sharpest * sharpest);
    const Real per_thickness = at_most(per_height, sharpest);
    return {{-along * x.x, -across * x.y, -across * above * (x.z * per_height)},
            -mass / (2 * a) * std::log1p(2 * a * (sum + 2 * a) * per_gap),
            at_most(across, mass * over(a) * per_length2) * (1 + b * per_thickness),
            per_length2,
            b > 0 ? per_thickness * per_thickness : 0};
  }
};

}  // namespace gpusim::potentials
