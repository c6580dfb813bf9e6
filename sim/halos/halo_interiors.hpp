#pragma once

#include "io/output/halo_file.hpp"
#include "kernels/halos/halo_finder.hpp"
#include "sim/halos/halo_spec.hpp"

// What output.halo_masses and output.subhalos add to the halos, in the run's units. Both calls are
// collective, and work within the free memory of `device`.

namespace gpusim {

/// Without slabs, on a rank that may have `capacity` particles, of which half are in halos.
std::uint64_t halo_interior_bytes(const HaloSpec& spec, std::int64_t capacity);

/// Gives this rank's halos, which were `found` among the particles of `source`, their centres and
/// subhalos.
void add_centres_and_subhalos(Device& device, const ParticleSystem& system, const HaloSpec& spec,
                              const ReadoutSource& source, const FoundHalos& found,
                              HaloCatalogue& halos);

/// About the centres of the first rank's halos, which are all.
void add_sphere_masses(Device& device, const ParticleSystem& system, const HaloSpec& spec,
                       const ParticleStore& particles, HaloCatalogue& halos);

}  // namespace gpusim
