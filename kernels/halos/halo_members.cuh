#pragma once

#include "kernels/halos/halo_structure.hpp"
#include "kernels/halos/member_sets.cuh"

namespace gpusim {

/// The members of some halos, with a built tree. Each halo is a set.
struct HaloBatch {
  MemberSets sets;
  Buffer<Row> rows;
  Buffer<float> velocities;   ///< x, y, z of each; only for subhalos.
  Buffer<double> fixed_mass;  ///< Of each halo.
  GlobalIndices global_indices;
};

/// Which candidate subhalo each member starts in. A *basin* is the members that climb to one peak
/// of the density.
struct Basins {
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  struct Basin {
    std::uint32_t parent = kNone;  ///< The larger one that it joins; none for a halo's main body.
    float saddle = -1;             ///< Members of no more than this density are the parent's.
    int level = 0;                 ///< Above that of all which join it.
  };

  Buffer<float> densities;
  Buffer<std::uint32_t> owners;  ///< Of each member.
  Buffer<Basin> basins;
  int levels = 0;
};

/// From `basin` on, the first that keeps a member of that density.
GPUSIM_HD std::uint32_t keeper(const Basins::Basin* basins, std::uint32_t basin, float density) {
  while (basin != Basins::kNone && density <= basins[basin].saddle) basin = basins[basin].parent;
  return basin;
}

Basins find_basins(Device& device, const HaloBatch& batch, const StructureSpec& spec);

/// The candidates that have been unbound, and those of them that are subhalos.
struct BoundSets {
  /// Their `halo` counts within the batch, and their positions are still those of the sets.
  std::vector<SubhaloMoments> subhalos;
  std::uint64_t sets = 0;
  /// For each member, a key that sorts by subhalo and then by energy; 0 for one that none binds.
  Buffer<std::uint64_t> bindings;
};

BoundSets unbind(Device& device, const HaloBatch& batch, const Basins& basins,
                 const StructureSpec& spec);

/// Appends to `members`, and gives the subhalos their numbers there.
void add_bound_members(Device& device, const HaloBatch& batch, BoundSets& bound,
                       const StructureSpec& spec, BoundMembers& members);

}  // namespace gpusim
