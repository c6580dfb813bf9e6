#pragma once

#include "io/universe.hpp"

namespace gpusim {

/// The density of a sphere that collapses at `a`, once it is in virial equilibrium, over the
/// critical one. Only the matter clusters.
double collapsed_density(const Cosmology& cosmology, double a);

/// The same, but in a flat universe with a cosmological constant it is the fit of Bryan and Norman
/// (1998), as in other codes.
double virial_density(const Cosmology& cosmology, double a);

}  // namespace gpusim
