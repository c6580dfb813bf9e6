#pragma once

#include <functional>

#include "sim/initial/smoothing.hpp"

namespace gpusim {

using RadialFunction = std::function<double(double radius)>;

/// The share of a smoothed spherical density's mass that lies within each radius. The density ends
/// at `edge`, has any factor, and has a scale radius of 1.
RadialFunction mass_profile(const RadialFunction& density, double edge, const Smoothing& softening);

/// The density of a disc of unit radius, averaged over spheres, up to a factor. It is negligible
/// beyond disc_edge().
RadialFunction sphericalised_disc(double height);

constexpr double disc_edge(double height) { return 25 + 15 * height; }

}  // namespace gpusim
