#pragma once

#include "kernels/particles/particle_store.hpp"
#include "kernels/physics/mass_shares.hpp"

namespace gpusim {

/// Any cubic mesh, in internal units. One that is not periodic drops the mass beyond its nodes.
struct DensityNodes {
  int side = 0;
  double spacing = 0;
  Triple<double> first{};  ///< Where node (0, 0, 0) is.
  bool is_periodic = true;
  int order = 2;
};

/// Writes `unit` times each of `count` fixed-point masses.
void scale_fixed_masses(Device& device, const std::uint64_t* fixed_mass, std::int64_t count,
                        double unit, float* values);

/// Writes `unit` times the fixed-point mass on each node. Meanwhile it holds 8 bytes for each.
void deposit_on_nodes(const ParticleStore& particles, MassSource masses, const DensityNodes& nodes,
                      double unit, float* values);

}  // namespace gpusim
