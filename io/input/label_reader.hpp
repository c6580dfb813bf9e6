#pragma once

#include <functional>

#include "io/input/particle_file.hpp"
#include "layouts/interval.hpp"
#include "layouts/particle_labels.hpp"

namespace gpusim {

/// The rows that one process reads, and how it learns what the others found in theirs.
struct RowShare {
  Interval rows{0, max_particles};
  std::function<bool(bool)> on_all = [](bool is_so) { return is_so; };
  std::function<double(double)> sum = [](double term) { return term; };
};

// Both first try whether the values follow the pattern that needs no array, and allocate one only
// if they do not. Both throw InputError.

bool has_masses(const ParticleFile& file);

/// Sets masses, common_mass and total_mass, each times `scale`. Needs has_masses(file).
void read_masses(const ParticleFile& file, double scale, ParticleLabels& labels,
                 const RowShare& share = {});

/// Sets ids and first_id. A file without ids counts from 1. A run that `has_begun` keeps the bits
/// of a negative id, which a new one refuses.
void read_ids(const ParticleFile& file, ParticleLabels& labels, const RowShare& share = {},
              bool has_begun = false);

}  // namespace gpusim
