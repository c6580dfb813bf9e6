#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/physics/cloud.hpp"
#include "layouts/any_view.hpp"

// Mass goes onto the mesh in fixed point. Its sum has no order, so every deposit gives the same
// mesh; and a particle's shares add up to exactly its mass, so the mesh's total is a checksum.

namespace gpusim {

/// Below this fixed-point mass, a particle's shares can be worked out in float. Double takes any.
inline constexpr float kWideMass = 0x1p23F;

/// A particle below this fixed-point mass is light. It keeps its fraction of a unit, and a mesh
/// takes it as in light_shares.hpp. Rounding any other changes it by under 1e-5.
inline constexpr float kLightMass = 0x1p16F;

/// What a particle stores where there is a mesh.
GPUSIM_HD float rounded_unless_light(float fixed_mass) {
  return fixed_mass < kLightMass ? fixed_mass : rintf(fixed_mass);
}

/// Neither light nor wide: the main loop of a tiled deposit takes it.
GPUSIM_HD bool is_ordinary_mass(float fixed_mass) {
  return as_word(fixed_mass) - as_word(kLightMass) < as_word(kWideMass) - as_word(kLightMass);
}

/// fixed_mass * fraction, rounded once, to the nearest whole number.
GPUSIM_HD float portion(float fixed_mass, float fraction) {
  return fmaf(fixed_mass, fraction, kWideMass) - kWideMass;
}

GPUSIM_HD double portion(double fixed_mass, float fraction) { return rint(fixed_mass * fraction); }

GPUSIM_HD std::uint32_t whole_number(float fixed_mass) {
  return as_word(fixed_mass + kWideMass) - as_word(kWideMass);
}

GPUSIM_HD std::uint64_t whole_number(double fixed_mass) {
  return static_cast<std::uint64_t>(fixed_mass);
}

/// Divides a fixed-point mass among the nodes of one axis, losing none.
template <int Order>
class AxisSplit {
 public:
  GPUSIM_HD explicit AxisSplit(const AxisCloud<Order>& cloud) {
    beyond_[Order - 2] = cloud.weight[Order - 1];
    GPUSIM_UNROLL
    for (int i = Order - 2; i > 0; --i) {
      const float sum = beyond_[i] + cloud.weight[i];
      beyond_[i - 1] = sum < 1 ? sum : 1;
    }
  }

  template <class Real>
  [[nodiscard]] GPUSIM_HD Real share(Real fixed_mass, int node) const {
    const Real from_here = node == 0 ? fixed_mass : portion(fixed_mass, beyond_[node - 1]);
    return node == Order - 1 ? from_here : from_here - portion(fixed_mass, beyond_[node]);
  }

  /// Of a node and all after it.
  [[nodiscard]] GPUSIM_HD float weight_from(int node) const {
    return node == 0 ? 1 : beyond_[node - 1];
  }

 private:
  float beyond_[Order - 1];  ///< The weight of all nodes after each one.
};

/// Calls add(i, j, k, share) for each node of the cloud, with a 32-bit share for a float mass and a
/// 64-bit one for double. The shares are the same for both.
template <int Order, class Real, class Add>
GPUSIM_HD void share_mass(const Cloud<Order>& cloud, Real fixed_mass, Add&& add) {
  const AxisSplit<Order> x(cloud.x);
  const AxisSplit<Order> y(cloud.y);
  const AxisSplit<Order> z(cloud.z);
  GPUSIM_UNROLL
  for (int i = 0; i < Order; ++i) {
    const Real plane = x.share(fixed_mass, i);
    GPUSIM_UNROLL
    for (int j = 0; j < Order; ++j) {
      const Real row = y.share(plane, j);
      GPUSIM_UNROLL
      for (int k = 0; k < Order; ++k) add(i, j, k, whole_number(z.share(row, k)));
    }
  }
}

/// Gives each particle's fixed-point mass. If the method has a mesh, that is whole or light.
struct MassSource {
  float common = 0;  ///< Zero where each particle has its own.

  /// Where there are light particles, 64-bit sums count in this many parts of a unit: the largest
  /// power of two at which all the mass fits.
  float subunits = 1;

  [[nodiscard]] bool has_light() const { return subunits > 1; }

  template <class Position>
  [[nodiscard]] GPUSIM_HD float of(const BasicParticle<Position>& particle) const {
    return common > 0 ? common : particle.mass;
  }
  [[nodiscard]] GPUSIM_HD float of(const AnyView& particles, std::int64_t slot) const {
    return common > 0 ? common : particles[Field::mass].get(slot);
  }
};

}  // namespace gpusim
