#pragma once

#include <cstdint>
#include <vector>

#include "kernels/halos/bound_members.hpp"
#include "kernels/halos/halo_finder.hpp"

namespace gpusim {

/// In internal units and fixed-point mass, with comoving lengths.
struct SubhaloMoments {
  std::uint32_t halo = 0;
  std::uint32_t length = 0;
  Row most_bound = 0;
  Vec3 position{};  ///< Of its particle of least potential.
  Vec3 velocity{};
  double fixed_mass = 0;
  float half_mass_radius = 0;
  float peak_radius = 0;       ///< Where the mass inside over the radius is greatest,
  double peak_fixed_mass = 0;  ///< and that mass.
  std::uint64_t number = 0;    ///< In BoundMembers::moments.
};

struct StructureSpec {
  MeshGeometry box;
  MassSource masses;
  float softening_radius = 0;  ///< Of a spline.
  bool with_subhalos = false;
  std::uint32_t min_members = 20;
  /// The potential of one unit of fixed-point mass at unit distance, in squared stored velocities.
  double gravity = 0;
  float hubble = 0;  ///< The stored velocity of the expansion, at unit distance.
  MemberSpec members{};
};

struct HaloStructure {
  std::vector<Vec3> centres;             ///< Each halo's member of least potential.
  std::vector<SubhaloMoments> subhalos;  ///< By halo, and then longest first.
  BoundMembers members;
};

/// `source` must have the slot of each row. The batches' buffers come from `device`.
HaloStructure find_structure(Device& device, const ReadoutSource& source, const FoundHalos& found,
                             const StructureSpec& spec);

/// Halos are taken in batches of up to so many members, or as many as `device` has free memory for,
/// unless one halo alone has more. That changes no bit.
inline constexpr std::int64_t kMembersAtOnce = 1 << 24;

/// The most that it allocates for a batch.
constexpr std::uint64_t structure_bytes(std::int64_t members, bool with_subhalos) {
  return members * (with_subhalos ? 136 : 64);
}

}  // namespace gpusim
