#pragma once

#include "io/hdf5/group.hpp"
#include "io/universe.hpp"

namespace gpusim {

/// The attributes of /Cosmology in a comoving run, from which swiftsimio makes astropy's model.
void write_swift_cosmology(const hdf5::Group& group, const Universe& universe);

/// The attributes of /Parameters that give SWIFT the same expansion from the scale factor `a`.
void write_swift_cosmology_parameters(const hdf5::Group& group, const Cosmology& cosmology,
                                      double a);

}  // namespace gpusim
