#pragma once

#include "io/input/particle_file.hpp"
#include "layouts/particle_labels.hpp"

namespace gpusim {

// Both first try whether the values follow the pattern that needs no array, and allocate one only
// if they do not. Both throw InputError.

bool has_masses(const ParticleFile& file);

/// Sets masses, common_mass and total_mass, each times `scale`. Needs has_masses(file).
void read_masses(const ParticleFile& file, double scale, ParticleLabels& labels);

/// Sets ids and first_id. A file without ids counts from 1.
void read_ids(const ParticleFile& file, ParticleLabels& labels);

}  // namespace gpusim
