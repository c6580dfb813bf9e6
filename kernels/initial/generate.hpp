#pragma once

#include <cstdint>
#include <vector>

#include "kernels/initial/noise.hpp"
#include "kernels/particles/particle_store.hpp"
#include "kernels/physics/mesh_geometry.hpp"
#include "kernels/ranks/slab_fft.hpp"

namespace gpusim {

/// Places the particles at random in the box, at rest, as the input's rows from `first_row` on.
void generate_uniform(ParticleStore& particles, const MeshGeometry& mesh, std::uint64_t seed,
                      std::int64_t first_row);

/// How much of the first-order displacement, and of the one whose source is the second-order
/// density, goes into a field.
struct LptWeights {
  float first = 0;
  float second = 0;
};

/// Likewise for the three terms of third order, which docs/cosmology.md calls a, b and c.
struct ThirdOrderWeights {
  float determinant = 0;
  float mixed = 0;
  float curl = 0;
};

struct LptSpec {
  int per_side = 0;
  double box = 0;  ///< In internal units.
  std::uint64_t seed = 1;
  bool fixed = false;
  bool paired = false;
  /// The rms density contrast of one mode at the start, by its squared wave vector in fundamentals.
  std::vector<float> amplitudes;
  LptWeights position;
  LptWeights velocity;
  ThirdOrderWeights third_position{};
  ThirdOrderWeights third_velocity{};

  /// Where the rate of growth depends on the scale: a first-order displacement of these amplitudes
  /// is added to the velocities.
  std::vector<float> extra_velocity_amplitudes{};

  NoiseSpec noise{};

  /// Modes at the Nyquist frequency of any axis are left out.
  [[nodiscard]] int highest_wave_number() const { return (per_side - 1) / 2; }
  [[nodiscard]] bool is_second_order() const { return position.second != 0; }
  [[nodiscard]] bool is_third_order() const { return third_position.determinant != 0; }
};

/// Lagrangian perturbation theory, from a lattice at (i + 1/2) spacings with z fastest. Modes are
/// drawn anew for each transform, so that it needs only two meshes, and five more for third order.
/// Each rank makes the particles of its share of the lattice's planes.
class LptGenerator {
 public:
  LptGenerator(Device& device, LptSpec spec, const Ranks& ranks);

  static std::uint64_t bytes_for(int per_side, bool second_order, const Ranks& ranks);
  /// What third order takes on top of second.
  static std::uint64_t third_order_bytes(int per_side, const Ranks& ranks);

  void generate(ParticleStore& particles) const;

 private:
  void add_extra_velocities(ParticleStore& particles) const;

  Device* device_;
  LptSpec spec_;
  bool swaps_modes_;
  MeshGeometry lattice_;
  Buffer<float> amplitudes_;
  Buffer<float> field_;
  Buffer<float> source_;
  Buffer<float> third_sources_;
  Buffer<float> noise_;  ///< Its modes, unless they are the seed's.
  std::unique_ptr<Fft3d> fft_;
};

}  // namespace gpusim
