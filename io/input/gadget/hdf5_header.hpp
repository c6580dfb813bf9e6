#pragma once

#include <optional>
#include <vector>

#include "io/hdf5/group.hpp"
#include "io/input/particle_file.hpp"

namespace gpusim {

/// Whether a snapshot was written by SWIFT or for it.
bool is_for_swift(const hdf5::Group& root);

/// The box, time, cosmology, units and conventions of a snapshot of any code in the GADGET family.
FileFacts read_hdf5_facts(const hdf5::Group& root, Remarks& remarks);

/// From the attribute BoxSize; none where that is absent or zero.
std::vector<double> read_box_sides(const hdf5::Object& owner);

/// From the attribute UnitLength_in_cm and its two siblings.
std::optional<CgsUnits> read_gadget_units(const hdf5::Object& owner);

}  // namespace gpusim
