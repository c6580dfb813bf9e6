#pragma once

#include <optional>
#include <string>

#include "sim/plan/survey/particle_scan.hpp"

// The signs that a file's particles cannot be meant as they were read. Each function returns the
// text of its refusal, which names the cause and the key that settles it.

namespace gpusim {

using Doubt = std::optional<std::string>;

inline constexpr std::size_t kFewestOfASystem = 32;
/// No cold collapse that has any velocities comes near this virial ratio.
inline constexpr double kFarTooCold = 2e-5;

inline bool is_within(double factor, double value, double expected) {
  return value > expected / factor && value < expected * factor;
}

struct Evidence {
  const Config& request;
  const InputFacts& facts;   ///< Those of open_input().
  const Universe& universe;  ///< In its final units.
  const ParticleFile& file;
  const ParticleLabels& labels;
  const ParticleScan& scan;

  [[nodiscard]] std::string name() const { return request.input->file.string(); }
  [[nodiscard]] bool has_gravity() const { return request.gravity.method != GravityMethod::none; }
  [[nodiscard]] bool states_constant() const {
    return request.units.gravitational_constant || file.facts.gravitational_constant ||
           file.facts.units || file.facts.has_tipsy_units;
  }
};

/// Rows that hold zeros or a fill value.
Doubt doubt_unwritten_rows(const Evidence& seen);

/// Positions in another unit than a periodic box, or a box that is taken for an isolated system.
Doubt doubt_position_scale(const Evidence& seen);

/// A comoving run's velocities against the growing mode of its density.
Doubt doubt_growing_mode(const Evidence& seen);

/// Whether the waves of initial conditions are far from the spectrum of the run's cosmology.
bool has_other_spectrum(const Evidence& seen);

/// 2 T / |U| of a static run's particles, under its G.
struct VirialRatio {
  double whole = 0;
  /// From the motion between neighbours, which an orbit or an expansion does not add to. It is 0
  /// for a few bodies.
  double local = 0;
  double binding_speed = 0;  ///< The rms speed that would make `whole` 1.
};
VirialRatio measure_virial_ratio(const Evidence& seen);

/// Whether a GADGET file that states no units is in equilibrium in kpc, 1e10 Msun and km/s.
bool is_in_gadget_units(const Evidence& seen, const VirialRatio& ratio);

/// A G, a unit or masses that were assumed, and do not fit the velocities.
Doubt doubt_virial_ratio(const Evidence& seen, const VirialRatio& ratio);

/// Speeds that are orders of magnitude from those of any orbit. `ratio` is empty for tracers.
Doubt doubt_orbits(const Evidence& seen, const VirialRatio& ratio);

}  // namespace gpusim
