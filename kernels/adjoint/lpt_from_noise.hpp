#pragma once

#include <array>
#include <memory>
#include <vector>

#include "kernels/adjoint/fields.hpp"
#include "kernels/adjoint/particle_adjoints.hpp"
#include "kernels/backend/fold.hpp"
#include "kernels/initial/generate.hpp"

namespace gpusim::adjoint {

/// The derivatives of one mode's amplitude by each of some parameters.
using AmplitudeSlopes = std::array<float, 7>;

/// The weights of the position's first and second order, and then of the velocity's.
using OrderWeights = std::array<double, 4>;

struct LptGradient {
  OrderWeights weights{};
  /// By the parameters of the amplitudes' slopes.
  std::array<double, 7> through_amplitudes{};
};

/// First- or second-order LPT as a function of white noise on the lattice, and its adjoint.
class LptFromNoise {
 public:
  /// `scratch` has scratch_words(), and others may use it between calls.
  LptFromNoise(const FoldScratch& fold_scratch, const LptSpec& spec, float* scratch);

  static std::int64_t scratch_words(int per_side);
  static std::uint64_t bytes_for(const LptSpec& spec);

  /// Other amplitudes, for the same lattice and order.
  void change(LptSpec spec);

  /// By the squared wave vector, as the amplitudes are.
  void set_slopes(const std::vector<AmplitudeSlopes>& slopes);

  /// The noise from which LptGenerator makes the spec's particles.
  void draw_noise(float* noise) const;

  /// For all later calls of these two.
  void take_noise(const float* noise) const;

  void place(const OrderWeights& weights, ParticleStore& particles);

  /// The derivative by the noise goes to `by_noise`. The result is left zero unless
  /// `with_parameters`.
  LptGradient pull_back(const OrderWeights& weights, const ParticleStore& particles,
                        const ParticleAdjoints& adjoints, const CubeSink& by_noise,
                        bool with_parameters);

 private:
  void set_weights(const OrderWeights& weights);
  [[nodiscard]] float* scratch(int mesh) const { return scratch_ + mesh * lattice_.words(); }
  void find_divergence(const ParticleStore& particles, const VectorAdjoints& adjoints,
                       float* result) const;
  void pull_back_source(float* by_density, float* by_source) const;

  const FoldScratch& fold_scratch_;
  LptSpec spec_;
  MeshGeometry lattice_;
  float* scratch_;
  Buffer<float> amplitudes_;
  Buffer<AmplitudeSlopes> slopes_;
  Buffer<float> noise_;   ///< Transformed,
  Buffer<float> source_;  ///< as is that of second order.
  std::unique_ptr<Fft3d> fft_;
};

}  // namespace gpusim::adjoint
