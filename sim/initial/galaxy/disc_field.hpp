#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "sim/initial/smoothing.hpp"

namespace gpusim {

/// The acceleration in and around a disc, on a grid in R and z >= 0. G, the disc's mass and its
/// scale radius are 1.
struct DiscField {
  static constexpr int kRings = 320;
  static constexpr int kLayers = 96;
  static constexpr double kFirstRadius = 3e-4;  ///< The last is 104.
  static constexpr double kRingStep = 0.04;     ///< In ln R.

  struct Acceleration {
    double inward = 0, downward = 0;
  };

  double height;  ///< Of the disc.
  std::vector<std::array<Acceleration, kLayers>> rings = decltype(rings)(kRings);

  /// Both take fractions, and have an inverse. The layers crowd at the plane, and end at 7.6
  /// heights.
  static double radius_of(double ring) { return kFirstRadius * std::exp(ring * kRingStep); }
  static double ring_at(double radius) { return std::log(radius / kFirstRadius) / kRingStep; }
  [[nodiscard]] double z_of(double layer) const { return height / 50 * std::sinh(layer * 0.07); }
  [[nodiscard]] double layer_at(double z) const { return std::asinh(50 * z / height) / 0.07; }

  /// That of the disc itself, whose density goes as exp(-R) sech^2(z / height).
  void add_own_gravity(const Smoothing& softening);
};

}  // namespace gpusim
