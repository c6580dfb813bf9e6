#pragma once

#include "io/hdf5/group.hpp"
#include "io/input/particle_file.hpp"

namespace gpusim {

/// Adds what SWIFT's /Cosmology says of massive neutrinos. Its Omega_r has only the photons and the
/// N_ur massless species, and its Omega_m no neutrinos.
void read_swift_neutrinos(const hdf5::Group& cosmology, FileFacts& facts);

}  // namespace gpusim
