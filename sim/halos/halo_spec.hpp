#pragma once

#include <optional>

#include "io/config/config.hpp"
#include "kernels/halos/halo_finder.hpp"
#include "sim/halos/halo_linking.hpp"
#include "sim/system/particle_system.hpp"

namespace gpusim {

class CoreTracers;

/// The plan's piece for the halos.
struct HaloSpec {
  double linking_length = 0;  ///< In internal units.
  int min_members = 0;
  LinkFilter filter{};
  double softening = 0;  ///< Of the potential inside a halo, in the run's units.
  bool with_members = false;
  bool with_masses = false;
  bool with_subhalos = false;

  // The merger trees set these for each of their searches.
  const CoreTracers* tracers = nullptr;
  bool is_brief = false;  ///< Only what the trees keep: no shapes, and no registered properties.

  [[nodiscard]] bool looks_inside() const { return with_masses || with_subhalos; }
};

/// Throws InputError if the finder cannot take this run.
HaloSpec choose_halos(const OutputConfig& output, const GravityConfig& gravity,
                      const ParticleSystem& system, const std::optional<HaloLinking>& linking);

}  // namespace gpusim
