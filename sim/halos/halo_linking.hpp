#pragma once

#include <optional>
#include <vector>

#include "io/config/config.hpp"
#include "io/log.hpp"
#include "kernels/backend/mpi/ranks.hpp"
#include "layouts/particle_labels.hpp"
#include "sim/initial/phase_space_source.hpp"

namespace gpusim {

/// The particles that link into halos, where not all do.
struct HaloLinking {
  std::vector<Interval> rows;  ///< Of the input.
  double heaviest = 0;         ///< If positive, heavier particles in those rows do not link.
  double spacing = 0;          ///< Their mean spacing, in the run's units.
};

/// The particles of a periodic box, before they are loaded.
struct BoxInput {
  const ParticleLabels& labels;
  const Ranks& ranks;
  double box_size;
  PhaseSpaceSource* source;  ///< It may be null if the masses are equal, and is under [zoom].
};

/// Those of output.halo_types, or a zoom's finest; nothing where all link. It may read every
/// position, and is collective. Throws InputError.
std::optional<HaloLinking> find_halo_linking(const BoxInput& input, const OutputConfig& output,
                                             const Log& log);

}  // namespace gpusim
