#pragma once

#include <cmath>

#include "io/universe.hpp"
#include "kernels/physics/mass_shares.hpp"

namespace gpusim {

/// The internal units, in the user's. They keep floats near one whatever those are, and differ
/// from GADGET's conventions at the start by powers of two, so that loading loses no bit. For
/// extended positions, the unit of length is a periodic box's side.
struct Scales {
  double length = 1;
  /// Of a^2 dx/dt, which the particles carry as their velocity. It is negative where time runs
  /// backwards.
  double momentum = 1;
  double mass_unit = 1;            ///< Of mass.
  double force = 1;                ///< Of G sum m dx / |dx|^3, for comoving x.
  double potential = 1;            ///< Of -G sum m / |dx|.
  bool has_integer_masses = true;  ///< But for light particles. A mesh needs that.

  [[nodiscard]] double peculiar_velocity(double a) const { return momentum / a; }
  [[nodiscard]] float fixed_mass(double mass) const {
    const auto exact = static_cast<float>(mass / mass_unit);
    return has_integer_masses ? rounded_unless_light(exact) : exact;
  }
};

inline double nearest_power_of_two(double x) { return std::exp2(std::round(std::log2(x))); }

/// The scale factor at a time of the run: 1 if it is static.
inline double scale_factor(const Universe& universe, double time) {
  return universe.cosmology ? time : 1;
}

}  // namespace gpusim
