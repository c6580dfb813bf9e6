#pragma once

#include <cstdint>
#include <vector>

#include "kernels/particles/readout.hpp"
#include "kernels/physics/mass_shares.hpp"

namespace gpusim {

/// A halo in internal units; or, while it is being summed, the moments of some of its members.
struct HaloMoments {
  double fixed_mass = 0;
  double position[3] = {};  ///< Of the centre of mass. It may lie just outside the box.
  double velocity[3] = {};
};

/// Sums each halo in the order of its members, and about the first of them. `rows` lists those,
/// halo after halo, on the host or the device. It takes as many at a time as `device` has free
/// memory for, which changes no bit.
std::vector<HaloMoments> sum_halos(Device& device, const ReadoutSource& source, MassSource masses,
                                   const MeshGeometry& box, const Row* rows,
                                   const std::vector<std::uint32_t>& starts);

}  // namespace gpusim
