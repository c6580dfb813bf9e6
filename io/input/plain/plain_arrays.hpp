#pragma once

#include "io/hdf5/group.hpp"
#include "io/input/particle_file.hpp"

namespace gpusim {

/// Finds particles in an HDF5 file that follows no simulation code's layout, H5Part included.
ParticleFile open_plain_arrays(const hdf5::Group& root, const InputConfig& input, Remarks& remarks);

}  // namespace gpusim
