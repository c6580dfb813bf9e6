#pragma once

#include "kernels/backend/fft3d.hpp"
#include "kernels/backend/mpi/ranks.hpp"

namespace gpusim {

/// The transform of a mesh, of which `own` is this rank's planes. Among several ranks it is
/// collective, and the modes lie with x and y swapped: a rank has planes of constant ky.
std::unique_ptr<Fft3d> make_slab_fft(Device& device, const MeshGeometry& own, float* values,
                                     const Ranks& ranks);

std::uint64_t slab_fft_bytes(const MeshGeometry& own, const Ranks& ranks);

}  // namespace gpusim
