#pragma once

#include <cstdint>

#include "kernels/physics/mass_shares.hpp"
#include "kernels/physics/shuffle.hpp"

// Rounding to the nearest unit would bias a light particle's mass and its shares, and alike for all
// its neighbours. So they are rounded up or down at random, such that their means are exact. The
// random numbers are a hash of the position, which no layout, order, rank or resume changes.

namespace gpusim {

/// Four independent numbers from 0 to 1.
struct Dither {
  float total;
  Vec3 along;

  GPUSIM_HD explicit Dither(const Vec3& at) {
    const auto fraction = [](std::uint64_t bits) {
      return (static_cast<float>(static_cast<std::uint32_t>(bits)) + 0.5F) * 0x1p-32F;
    };
    // Adding zero turns -0 into +0.
    const auto bits = [&](int axis) -> std::uint64_t { return as_word(at[axis] + 0.0F); };
    const std::uint64_t first = scramble(scramble(bits(0) << 32U | bits(1)) + ~bits(2));
    const std::uint64_t second = scramble(first);
    total = fraction(first);
    along = {fraction(first >> 32U), fraction(second), fraction(second >> 32U)};
  }
};

/// One of the two whole numbers next to a light mass.
GPUSIM_HD int whole_units(float fixed_mass, const Dither& dither) {
  const int below = static_cast<int>(fixed_mass);
  return below + (dither.total < fixed_mass - static_cast<float>(below) ? 1 : 0);
}

/// As AxisSplit::share(), with `dither` in place of the half that rounds to the nearest.
template <int Order>
GPUSIM_HD int light_share(const AxisSplit<Order>& split, int units, int node, float dither) {
  const auto from = [&](int first) {
    if (first == 0) return units;
    if (first >= Order) return 0;
    const int part =
        static_cast<int>(fmaf(static_cast<float>(units), split.weight_from(first), dither));
    return part < units ? part : units;
  };
  return from(node) - from(node + 1);
}

/// Calls add(i, j, k, share) for each node of the cloud that gets some of a light particle's mass.
/// The shares add up to whole_units().
template <int Order, class Add>
GPUSIM_HD void share_light_mass(const Cloud<Order>& cloud, float fixed_mass, const Dither& dither,
                                Add&& add) {
  const int units = whole_units(fixed_mass, dither);
  const AxisSplit<Order> x(cloud.x);
  const AxisSplit<Order> y(cloud.y);
  const AxisSplit<Order> z(cloud.z);
  repeat<Order>([&](int i) {
    const int plane = light_share(x, units, i, dither.along.x);
    if (plane == 0) return;
    repeat<Order>([&](int j) {
      const int row = light_share(y, plane, j, dither.along.y);
      if (row == 0) return;
      repeat<Order>([&](int k) {
        if (const int share = light_share(z, row, k, dither.along.z))
          add(i, j, k, static_cast<std::uint32_t>(share));
      });
    });
  });
}

}  // namespace gpusim
