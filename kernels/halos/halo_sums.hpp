#pragma once

#include <cstdint>

#include "kernels/particles/particle_store.hpp"
#include "kernels/physics/mass_shares.hpp"

namespace gpusim {

/// A halo in internal units; or, while it is being summed, the moments of some of its members.
struct HaloMoments {
  double fixed_mass = 0;
  double position[3] = {};  ///< Of the centre of mass. It may lie just outside the box.
  double velocity[3] = {};
};

/// The members of all halos, halo after halo, on the device.
struct HaloMembers {
  const std::uint32_t* slots;
  const float* velocities;      ///< x, y and z of each member.
  const std::uint32_t* starts;  ///< Of each halo, and then `count`.
  std::uint32_t count;
  std::uint32_t halos;
};

/// Sums each halo in the order of its members, and about the first of them.
class HaloSums {
 public:
  /// Runs of this many members are summed first, so that no thread has a whole cluster to add up.
  static constexpr std::uint32_t kRun = 256;

  /// `runs` has a capacity of members.count / kRun.
  HaloSums(const ParticleStore& particles, MassSource masses, const MeshGeometry& box,
           const HaloMembers& members, HaloMoments* runs);

  void write(std::int64_t first_halo, std::int64_t count, HaloMoments* halos) const;

 private:
  const ParticleStore* particles_;
  MassSource masses_;
  MeshGeometry box_;
  HaloMembers members_;
  HaloMoments* runs_;
};

}  // namespace gpusim
