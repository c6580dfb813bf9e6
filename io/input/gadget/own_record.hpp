#pragma once

#include "io/hdf5/group.hpp"
#include "io/input/particle_file.hpp"

namespace gpusim {

/// The attribute Time, and those that write_record() gave a group of one of gpusim's own files.
FileFacts read_own_record(const hdf5::Group& group);

}  // namespace gpusim
