#pragma once

#include "io/hdf5/group.hpp"
#include "io/input/particle_file.hpp"
#include "io/input/plain/tables.hpp"

namespace gpusim {

/// Whether a group stands for a dataset whose values are all the same.
bool is_constant_component(const hdf5::Group& group);

/// A dataset of one value for each particle, or a constant component.
NumberArray describe_component(const hdf5::Group& root, const TableEntry& entry);

/// Takes a mass or momentum of one real particle to that of the macroparticle that stands for
/// many, if the species has the record `weighting`.
NumberArray weighted(const hdf5::Group& root, const Table& species, const TableEntry& entry,
                     const NumberArray& array);

/// Adds the record positionOffset, if the species has one.
void add_position_offsets(const hdf5::Group& root, const Table& species, VectorArrays& position,
                          Remarks& remarks);

}  // namespace gpusim
