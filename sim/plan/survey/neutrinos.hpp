#pragma once

#include "io/input/particle_file.hpp"
#include "sim/plan/input_facts.hpp"

// Massive neutrinos as other codes' files mean them.

namespace gpusim {

/// What the file states, as gpusim means it, with the masses that the run takes. Other codes give
/// a neutrino a slightly different density, or count it in Omega0.
CosmologyConfig stated_with_neutrinos(const Config& request, const FileFacts& stated,
                                      Remarks& remarks);

/// Leaves out SWIFT's type 6, whose place the neutrinos' linear response takes. It is collective.
ParticleFile without_neutrino_particles(ParticleFile file, const Config& request,
                                        const Ranks& ranks, Remarks& remarks);

/// Throws InputError if a file's particles differ in mass from omega_m by the neutrinos.
void check_neutrino_share(const Config& request, const Universe& universe, double total_mass);

}  // namespace gpusim
