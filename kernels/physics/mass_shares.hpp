#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/physics/cloud.hpp"

// Mass goes onto the mesh as whole quanta. Their sum has no order, so every deposit gives the same
// mesh; and a particle's shares add up to exactly its mass, so the mesh's total is a checksum.

namespace gpusim {

/// A particle this heavy needs 64-bit shares.
inline constexpr float kWideMass = 0x1p31F;

/// A weight in [0, 1] in units of 2^-32, kept below one.
GPUSIM_HD std::uint32_t fixed_fraction(float weight) {
  constexpr float kBelowOne = 1 - 0x1p-24F;
  const float clamped = weight < kBelowOne ? weight : kBelowOne;
  return static_cast<std::uint32_t>(static_cast<std::int32_t>(clamped * 0x1p31F)) << 1U;
}

/// quanta * fraction / 2^32, rounded to nearest.
GPUSIM_HD std::uint32_t portion(std::uint32_t quanta, std::uint32_t fraction) {
  return static_cast<std::uint32_t>((std::uint64_t{quanta} * fraction + (1ULL << 31U)) >> 32U);
}

GPUSIM_HD std::uint64_t portion(std::uint64_t quanta, std::uint32_t fraction) {
  return (quanta >> 32U) * fraction + portion(static_cast<std::uint32_t>(quanta), fraction);
}

/// Divides quanta among the nodes of one axis, losing none.
template <int Order>
class AxisSplit {
 public:
  GPUSIM_HD explicit AxisSplit(const AxisCloud<Order>& cloud) {
    float beyond = 0;
    GPUSIM_UNROLL
    for (int i = Order - 1; i > 0; --i) {
      beyond = i == Order - 1 ? cloud.weight[i] : beyond + cloud.weight[i];
      beyond_[i - 1] = fixed_fraction(beyond);
    }
  }

  template <class Quanta>
  [[nodiscard]] GPUSIM_HD Quanta share(Quanta quanta, int node) const {
    return (node == 0 ? quanta : portion(quanta, beyond_[node - 1])) -
           (node == Order - 1 ? 0 : portion(quanta, beyond_[node]));
  }

 private:
  std::uint32_t beyond_[Order - 1];  ///< The weight of all nodes after each one.
};

/// Calls add(i, j, k, share) for each node of the cloud. The shares are the same whether Quanta has
/// 32 or 64 bits.
template <int Order, class Quanta, class Add>
GPUSIM_HD void share_mass(const Cloud<Order>& cloud, Quanta quanta, Add&& add) {
  const AxisSplit<Order> x(cloud.x);
  const AxisSplit<Order> y(cloud.y);
  const AxisSplit<Order> z(cloud.z);
  GPUSIM_UNROLL
  for (int i = 0; i < Order; ++i) {
    const Quanta plane = x.share(quanta, i);
    GPUSIM_UNROLL
    for (int j = 0; j < Order; ++j) {
      const Quanta row = y.share(plane, j);
      GPUSIM_UNROLL
      for (int k = 0; k < Order; ++k) add(i, j, k, z.share(row, k));
    }
  }
}

/// Gives each particle's mass in quanta, a whole number.
struct MassSource {
  float common = 0;  ///< Zero where each particle has its own.

  [[nodiscard]] GPUSIM_HD float of(const Particle& particle) const {
    return common > 0 ? common : particle.mass;
  }
};

}  // namespace gpusim
