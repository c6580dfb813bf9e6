#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "kernels/particles/particle_store.hpp"
#include "kernels/particles/slab_cuts.hpp"
#include "kernels/physics/body.hpp"
#include "kernels/physics/mass_shares.hpp"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim {

enum class Method { periodic_mesh, treepm, isolated_mesh, tree, direct, none };

/// TreePM's gradient is a central difference over this many nodes to either side. Unlike the slope
/// of the cloud's weights, it conserves momentum; and a narrower one would be the largest error.
inline constexpr int kFarGatherArm = 4;

/// What a run computes on, in internal units. No pipeline choice changes it. In a rank's own part
/// of it, only `count` and the mesh's stored planes differ.
struct Problem {
  std::int64_t count = 0;
  /// An isolated mesh is centred on zero. Where there is no mesh, this one only orders particles.
  MeshGeometry mesh;
  int order = 2;  ///< Of the mass assignment.
  MassSource masses;
  std::uint64_t total_fixed_mass = 0;  ///< Without the particles' fractions of a unit.

  Method method = Method::periodic_mesh;
  Softening softening{};
  float tolerance = 1e-3F;
  float cutoff = 0;  ///< Of TreePM's pair force.

  Ranks ranks{};
  int global_index_bits = 32;  ///< Enough for every row of the input.

  Codec codec = Codec::single;  ///< With extended positions, a periodic box has side 1.
  bool is_corrected = false;    ///< The periodic mesh's Green's function.
  int lattice_side = 0;         ///< Particles along the box, if they sample a smooth field; else 0.

  bool balances_slabs = false;
  SlabCuts cuts{};
  bool has_neutrinos = false;  ///< They scale the mesh's force, mode by mode.
  CompactFormat compact{};     ///< Only for that codec.

  /// Whether a periodic mesh needs all three transforms, and not two and the recurrences.
  [[nodiscard]] bool is_spectral() const {
    return is_corrected || (has_neutrinos && method == Method::periodic_mesh);
  }

  [[nodiscard]] bool is_extended() const { return codec == Codec::extended; }
  [[nodiscard]] bool is_compact() const { return codec == Codec::compact; }

  /// Orbits in open space may take any number of steps. In a box, a kick is never that small.
  [[nodiscard]] bool has_velocity_remainders() const { return is_extended() && !is_periodic(); }

  /// What the deposit and the gather see. TreePM's long-range force needs no more than floats.
  [[nodiscard]] Codec mesh_codec() const {
    return method == Method::periodic_mesh ? codec : Codec::single;
  }

  /// Of its particles, before a propagator or a force term declares any column.
  [[nodiscard]] ParticleFormat format() const {
    return {has_mass_array(), codec, ranks.are_several(),
            has_velocity_remainders() ? ColumnSpecs{kVelocityRemainder} : ColumnSpecs{}, compact};
  }

  [[nodiscard]] bool has_mass_array() const { return masses.common == 0; }
  [[nodiscard]] bool is_periodic() const { return method <= Method::treepm; }
  [[nodiscard]] bool has_pair_forces() const {
    return method != Method::periodic_mesh && method != Method::none;
  }
  [[nodiscard]] bool has_mesh() const { return method <= Method::isolated_mesh; }

  [[nodiscard]] float mean_fixed_mass_per_cell() const {
    return static_cast<float>(static_cast<double>(total_fixed_mass) /
                              static_cast<double>(mesh.cells()));
  }

  /// One unit of fixed-point mass in the pair force's unit of mass, which is about the total.
  [[nodiscard]] float pair_mass_per_unit() const {
    return std::ldexp(1.0F, -static_cast<int>(std::bit_width(total_fixed_mass)));
  }
};

}  // namespace gpusim
