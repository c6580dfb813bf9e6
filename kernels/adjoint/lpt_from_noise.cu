#include <utility>

#include "kernels/adjoint/lpt_from_noise.hpp"
#include "kernels/backend/fold.cuh"
#include "kernels/initial/lpt_passes.cuh"
#include "kernels/particles/particle_copy.hpp"

// The transforms are unnormalised, so each is the adjoint of the other.

namespace gpusim::adjoint {
namespace {

using lpt::Complex;

Complex* complex_words(float* mesh) { return reinterpret_cast<Complex*>(mesh); }

GPUSIM_HD Complex times(float factor, Complex z) { return {factor * z.re, factor * z.im}; }
GPUSIM_HD Complex plus(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }

/// A mode's part of a sum over all of them, which has its mirror image too.
GPUSIM_HD double overlap(const Int3& n, Complex a, Complex b) {
  return (n.z > 0 ? 2 : 1) * (double{a.re} * b.re + double{a.im} * b.im);
}

struct Wave {
  Int3 n;
  int squared;  ///< Zero for a word that holds no mode of the density.
};

/// The first-order density, from the transform of the noise.
struct NoiseModes : lpt::DensityModes {
  const Complex* noise;
  float whitening;  ///< It takes the noise's modes to unit variance.

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t index) const { return noise[index]; }
  [[nodiscard]] GPUSIM_HD Complex at(const Int3& /*n*/, int squared, Complex loaded) const {
    return times(whitening * amplitudes[squared], loaded);
  }
  [[nodiscard]] GPUSIM_HD Wave wave(std::int64_t index) const {
    const Int3 n = wave_vector(site(index));
    return {n, n.x * n.x + n.y * n.y + n.z * n.z};
  }
};

NoiseModes noise_modes(const LptSpec& spec, const MeshGeometry& lattice, const float* amplitudes,
                       float* noise) {
  return {{lattice, amplitudes, spec.seed, spec.fixed, spec.paired, false},
          complex_words(noise),
          static_cast<float>(std::pow(lattice.side, -1.5))};
}

struct DrawNoise {
  NoiseModes density;
  Complex* field;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto [n, squared] = density.wave(index);
    field[index] = squared == 0 ? Complex{} : density.drawn(n, density.whitening);
  }
};

struct ToLattice {
  FieldView rows;
  const float* values;
  MeshGeometry lattice;
  float* field;

  struct Loaded {
    Row row;
    float value;
  };
  [[nodiscard]] GPUSIM_HD Loaded load(std::int64_t slot) const {
    return {rows[slot], values[slot]};
  }
  GPUSIM_HD void use(std::int64_t /*slot*/, const Loaded& particle) const {
    const std::int64_t line = particle.row / lattice.side;
    field[particle.row + line * (lattice.pitch - lattice.side)] = particle.value;
  }
};

/// The adjoint of a displacement's component, i n / n^2.
struct AddDivergence {
  NoiseModes density;
  const Complex* field;
  int axis;
  Complex* result;

  [[nodiscard]] GPUSIM_HD std::array<Complex, 2> load(std::int64_t index) const {
    return {field[index], axis == 0 ? Complex{} : result[index]};
  }
  GPUSIM_HD void use(std::int64_t index, const std::array<Complex, 2>& loaded) const {
    const auto [n, squared] = density.wave(index);
    const auto [mode, sum] = loaded;
    result[index] = squared == 0
                        ? Complex{}
                        : plus(sum, times(static_cast<float>(n[axis]) / static_cast<float>(squared),
                                          {mode.im, -mode.re}));
  }
};

struct ByWeights {
  NoiseModes density;
  const Complex *source, *of_position, *of_velocity;

  GPUSIM_HD std::array<double, 4> operator()(std::int64_t index) const {
    const Complex noise = density.load(index), x = of_position[index], v = of_velocity[index];
    const Complex second = source == nullptr ? Complex{} : source[index];
    const auto [n, squared] = density.wave(index);
    if (squared == 0) return {};
    const Complex first = density.at(n, squared, noise);
    return {overlap(n, x, first), overlap(n, x, second), overlap(n, v, first),
            overlap(n, v, second)};
  }
};

/// From the divergences of position and velocity to the adjoints of the two orders' densities.
struct SplitOrders {
  LptWeights position, velocity;
  Complex *first, *second;

  [[nodiscard]] GPUSIM_HD std::array<Complex, 2> load(std::int64_t index) const {
    return {first[index], second[index]};
  }
  GPUSIM_HD void use(std::int64_t index, const std::array<Complex, 2>& loaded) const {
    const auto [x, v] = loaded;
    first[index] = plus(times(position.first, x), times(velocity.first, v));
    second[index] = plus(times(position.second, x), times(velocity.second, v));
  }
};

/// Adds the adjoint of the last tide to the density's, and puts the next tide's modes in its place.
struct ExchangeTides {
  NoiseModes density;
  lpt::Tide last, next;  ///< Zeros where there is none.
  bool has_last;
  Complex *field, *by_density;

  [[nodiscard]] GPUSIM_HD std::array<Complex, 3> load(std::int64_t index) const {
    return {has_last ? field[index] : Complex{}, by_density[index], density.load(index)};
  }
  GPUSIM_HD void use(std::int64_t index, const std::array<Complex, 3>& loaded) const {
    const auto [n, squared] = density.wave(index);
    const auto [by_tide, sum, noise] = loaded;
    if (squared == 0) {
      field[index] = {};
      return;
    }
    const float inverse = 1 / static_cast<float>(squared);
    by_density[index] = plus(sum, times(last.form(n) * inverse, by_tide));
    field[index] = times(next.form(n) * inverse, density.at(n, squared, noise));
  }
};

/// The adjoint of a weighted square. Two cells are in each word.
struct BySquare {
  float weight;
  const Complex* by_source;
  Complex* tide;

  [[nodiscard]] GPUSIM_HD std::array<Complex, 2> load(std::int64_t index) const {
    return {tide[index], by_source[index]};
  }
  GPUSIM_HD void use(std::int64_t index, const std::array<Complex, 2>& loaded) const {
    const auto [t, s] = loaded;
    tide[index] = times(2 * weight, {t.re * s.re, t.im * s.im});
  }
};

struct ThroughAmplitudes {
  NoiseModes density;
  const Complex* by_density;
  const AmplitudeSlopes* slopes;

  GPUSIM_HD std::array<double, 7> operator()(std::int64_t index) const {
    const Complex noise = density.load(index), adjoint = by_density[index];
    const auto [n, squared] = density.wave(index);
    if (squared == 0) return {};
    const double by_amplitude = density.whitening * overlap(n, adjoint, noise);
    std::array<double, 7> terms{};
    repeat<7>([&](int i) { terms[i] = by_amplitude * slopes[squared][i]; });
    return terms;
  }
};

struct ToNoise {
  NoiseModes density;
  Complex* field;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t index) const { return field[index]; }
  GPUSIM_HD void use(std::int64_t index, Complex by_density) const {
    const auto [n, squared] = density.wave(index);
    field[index] = squared == 0 ? Complex{} : density.at(n, squared, by_density);
  }
};

}  // namespace

LptFromNoise::LptFromNoise(const FoldScratch& fold_scratch, const LptSpec& spec, float* scratch)
    : fold_scratch_(fold_scratch),
      spec_(spec),
      // cuFFT is quickest on tight rows; FFTW needs aligned ones.
      lattice_(spec.per_side, spec.box, fold_scratch.device.kind() == DeviceKind::gpu ? 2 : 8),
      scratch_(scratch),
      amplitudes_(fold_scratch.device, spec.amplitudes),
      slopes_(fold_scratch.device, amplitudes_.size()),
      noise_(fold_scratch.device, lattice_.words()),
      source_(fold_scratch.device, spec.is_second_order() ? lattice_.words() : 0),
      fft_(make_fft3d(fold_scratch.device, lattice_, noise_.data())) {}

std::int64_t LptFromNoise::scratch_words(int per_side) {
  return 3 * MeshGeometry(per_side, 1).words();
}

std::uint64_t LptFromNoise::bytes_for(const LptSpec& spec) {
  return (spec.is_second_order() ? 2 : 1) * MeshGeometry(spec.per_side, 1).words() * sizeof(float) +
         spec.amplitudes.size() * (sizeof(float) + sizeof(AmplitudeSlopes));
}

void LptFromNoise::change(LptSpec spec) {
  spec_ = std::move(spec);
  fold_scratch_.device.copy(amplitudes_.data(), spec_.amplitudes.data(), amplitudes_.bytes());
  fold_scratch_.device.synchronize();
}

void LptFromNoise::set_slopes(const std::vector<AmplitudeSlopes>& slopes) {
  fold_scratch_.device.copy(slopes_.data(), slopes.data(), slopes_.bytes());
  fold_scratch_.device.synchronize();
}

void LptFromNoise::draw_noise(float* noise) const {
  const NoiseModes density = noise_modes(spec_, lattice_, amplitudes_.data(), noise_.data());
  for_each(fold_scratch_.device, density.count(), DrawNoise{density, complex_words(scratch(0))});
  fft_->inverse(scratch(0));
  copy_from_mesh(fold_scratch_.device, lattice_, scratch(0), {noise});
}

void LptFromNoise::set_weights(const OrderWeights& weights) {
  spec_.position = {static_cast<float>(weights[0]), static_cast<float>(weights[1])};
  spec_.velocity = {static_cast<float>(weights[2]), static_cast<float>(weights[3])};
}

void LptFromNoise::take_noise(const float* noise) const {
  copy_to_mesh(fold_scratch_.device, noise, 1, lattice_, noise_.data());
  fft_->forward(noise_.data());
  const NoiseModes density = noise_modes(spec_, lattice_, amplitudes_.data(), noise_.data());
  Complex* source = complex_words(source_.data());
  if (source != nullptr)
    lpt::find_second_source(fold_scratch_.device, *fft_, density, scratch(0), source);
}

void LptFromNoise::place(const OrderWeights& weights, ParticleStore& particles) {
  set_weights(weights);
  lpt::displace(fold_scratch_.device, *fft_,
                noise_modes(spec_, lattice_, amplitudes_.data(), noise_.data()), scratch(0),
                complex_words(source_.data()), spec_, particles);
  number_rows(particles, 0);
}

void LptFromNoise::find_divergence(const ParticleStore& particles, const VectorAdjoints& adjoints,
                                   float* result) const {
  const NoiseModes density = noise_modes(spec_, lattice_, amplitudes_.data(), noise_.data());
  for (int axis = 0; axis < 3; ++axis) {
    stream_each(
        fold_scratch_.device, particles.count(),
        ToLattice{particles.view()[Field::row], adjoints.component(axis), lattice_, scratch(0)});
    fft_->forward(scratch(0));
    stream_each(fold_scratch_.device, density.count(),
                AddDivergence{density, complex_words(scratch(0)), axis, complex_words(result)});
  }
}

void LptFromNoise::pull_back_source(float* by_density, float* by_source) const {
  const NoiseModes density = noise_modes(spec_, lattice_, amplitudes_.data(), noise_.data());
  Complex* field = complex_words(scratch(0));
  fft_->inverse(by_source);
  for (int next = 0; next <= 6; ++next) {
    stream_each(fold_scratch_.device, density.count(),
                ExchangeTides{density, next > 0 ? lpt::kTides[next - 1] : lpt::Tide{},
                              next < 6 ? lpt::kTides[next] : lpt::Tide{}, next > 0, field,
                              complex_words(by_density)});
    if (next == 6) break;
    fft_->inverse(scratch(0));
    stream_each(fold_scratch_.device, density.count(),
                BySquare{lpt::kTides[next].weight, complex_words(by_source), field});
    fft_->forward(scratch(0));
  }
}

LptGradient LptFromNoise::pull_back(const OrderWeights& weights, const ParticleStore& particles,
                                    const ParticleAdjoints& adjoints, const CubeSink& by_noise,
                                    bool with_parameters) {
  set_weights(weights);
  const NoiseModes density = noise_modes(spec_, lattice_, amplitudes_.data(), noise_.data());
  const Complex* source = complex_words(source_.data());
  Complex *first = complex_words(scratch(1)), *second = complex_words(scratch(2));
  find_divergence(particles, adjoints.of_position(), scratch(1));
  find_divergence(particles, adjoints.of_velocity(), scratch(2));

  LptGradient gradient;
  if (with_parameters) {
    gradient.weights =
        sum_terms(fold_scratch_, density.count(), ByWeights{density, source, first, second});
    for (int i = 0; i < 4; ++i) {  // As displacement_modes() scales them.
      gradient.weights[i] *=
          spec_.box / (2 * M_PI) / (i % 2 == 0 ? 1 : static_cast<double>(lattice_.cells()));
    }
  }
  stream_each(
      fold_scratch_.device, density.count(),
      SplitOrders{lpt::displacement_modes(spec_, lattice_, source, 0).weights,
                  lpt::displacement_modes(spec_, lattice_, source, 3).weights, first, second});
  if (source != nullptr) pull_back_source(scratch(1), scratch(2));
  if (with_parameters) {
    gradient.through_amplitudes = sum_terms(fold_scratch_, density.count(),
                                            ThroughAmplitudes{density, first, slopes_.data()});
  }
  stream_each(fold_scratch_.device, density.count(), ToNoise{density, first});
  fft_->inverse(scratch(1));
  copy_from_mesh(fold_scratch_.device, lattice_, scratch(1), by_noise);
  return gradient;
}

}  // namespace gpusim::adjoint
