#pragma once

#include <functional>

#include "io/output/halo_file.hpp"
#include "kernels/halos/halo_finder.hpp"
#include "sim/setup/subject.hpp"

// What output.halo_masses and output.subhalos add to the halos, in the run's units. Both calls are
// collective.

namespace gpusim {

inline bool looks_inside_halos(const OutputConfig& output) {
  return output.halo_masses || output.subhalos;
}

/// On a rank that may have `capacity` particles, while under half of them are in halos.
std::uint64_t halo_interior_bytes(const OutputConfig& output, std::int64_t capacity);

/// Gives this rank's halos, which were `found` among the particles of `source`, their centres and
/// subhalos.
void add_centres_and_subhalos(const Subject& subject, const ReadoutSource& source,
                              const FoundHalos& found, HaloCatalogue& halos);

/// About the centres of the first rank's halos, which are all.
void add_sphere_masses(const Subject& subject, const ParticleStore& particles,
                       HaloCatalogue& halos);

}  // namespace gpusim
