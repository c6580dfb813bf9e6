#pragma once

#include <memory>

#include "io/input/vector_reader.hpp"
#include "io/universe.hpp"
#include "sim/initial/phase_space_source.hpp"

namespace gpusim {

class ParticleModel;

/// Where the host gets a run's particles: a file or a model. With neither, a generator makes them
/// on the device.
struct ParticleSource {
  std::shared_ptr<const ParticleFile> file{};
  double length_factor = 1;    ///< Takes the file's lengths to the run's,
  double velocity_factor = 1;  ///< and its velocities to peculiar ones.
  std::shared_ptr<ParticleModel> model{};

  /// Serves them in that universe's frame. Null where the device makes them.
  [[nodiscard]] std::unique_ptr<PhaseSpaceSource> open(const Universe& universe) const;
};

/// Takes a file's velocities, times `scale`, into the run's frame.
Conversion velocity_conversion(const Universe& universe, double scale);

}  // namespace gpusim
