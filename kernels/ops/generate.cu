#include "kernels/ops/generate.hpp"

#include <array>
#include <utility>

#include "kernels/backend/for_each.cuh"
#include "kernels/ops/particle_copy.hpp"
#include "kernels/physics/random.hpp"

namespace gpusim {
namespace {

struct PlaceAtRandom {
  AnyView particles;
  MeshGeometry mesh;
  std::uint64_t seed;

  GPUSIM_HD void operator()(std::int64_t row) const {
    const auto words = random_words(seed, RandomStream::uniform_positions,
                                    static_cast<std::uint32_t>(row), row >> 32U, 0);
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const float x = mesh.wrap_coordinate(unit_interval(words.v[axis]) * mesh.box);
      particles[position_field(axis)].set(row, x);
      particles[velocity_field(axis)].set(row, 0);
    }
  }
};

struct alignas(8) Complex {
  float re, im;
};

GPUSIM_HD Complex polar(float modulus, float half_turns) {
#ifdef __CUDA_ARCH__
  float sine = 0;
  float cosine = 0;
  sincospif(half_turns, &sine, &cosine);
  return {modulus * cosine, modulus * sine};
#else
  const float angle = static_cast<float>(M_PI) * half_turns;
  return {modulus * cosf(angle), modulus * sinf(angle)};
#endif
}

/// The first-order density in Fourier space.
struct DensityModes {
  MeshGeometry lattice;
  const float* amplitudes;
  std::uint64_t seed;
  bool fixed;
  bool paired;

  [[nodiscard]] std::int64_t count() const { return lattice.words() / 2; }

  /// The wave vector that a complex word stands for; zero for padding and for Nyquist modes.
  [[nodiscard]] GPUSIM_HD Int3 wave_vector(std::int64_t index) const {
    const unsigned side = lattice.side;
    const unsigned row = static_cast<unsigned>(index) / (lattice.pitch / 2U);
    const unsigned z = static_cast<unsigned>(index) - row * (lattice.pitch / 2U);
    const unsigned x = row / side;
    const unsigned y = row - x * side;
    if (2 * x == side || 2 * y == side || 2 * z >= side) return {};
    return {static_cast<int>(2 * x > side ? x - side : x), static_cast<int>(2 * y > side ? y - side : y),
            static_cast<int>(z)};
  }

  [[nodiscard]] GPUSIM_HD Complex at(const Int3& n, int squared) const {
    const RandomMode mode = random_mode(seed, n);
    const float sign = paired ? -1.0F : 1.0F;
    // The lattice is half a spacing off the origin, by which the phases must turn.
    const float shift = static_cast<float>(n.x + n.y + n.z) / static_cast<float>(lattice.side);
    return polar(sign * amplitudes[squared] * (fixed ? 1 : mode.modulus), mode.half_turns + shift);
  }
};

GPUSIM_HD int squared_length(const Int3& n) { return n.x * n.x + n.y * n.y + n.z * n.z; }

/// One of six tides whose weighted squares add up to the second-order source, the sum over i < j of
/// phi_ii phi_jj - phi_ij^2. As squares, they need no more than one mesh at a time.
struct Tide {
  Int3 diagonal;      ///< The multiples of phi_xx, phi_yy and phi_zz in it.
  Int3 off_diagonal;  ///< Of phi_yz, phi_zx and phi_xy.
  float weight;
};

constexpr std::array<Tide, 6> kTides{{{{1, 1, 1}, {}, 1.0F / 3},
                                      {{1, -1, 0}, {}, -1.0F / 4},
                                      {{1, 1, -2}, {}, -1.0F / 12},
                                      {{}, {1, 0, 0}, -1},
                                      {{}, {0, 1, 0}, -1},
                                      {{}, {0, 0, 1}, -1}}};

struct FillTide {
  DensityModes density;
  Tide tide;
  Complex* modes;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const Int3 n = density.wave_vector(index);
    const int squared = squared_length(n);
    if (squared == 0) {
      modes[index] = {};
      return;
    }
    const Int3 &a = tide.diagonal, &b = tide.off_diagonal;
    const int form = (a.x * n.x + b.z * n.y) * n.x + (a.y * n.y + b.x * n.z) * n.y +
                     (a.z * n.z + b.y * n.x) * n.z;
    const float factor = static_cast<float>(form) / static_cast<float>(squared);
    const Complex delta = density.at(n, squared);
    modes[index] = {factor * delta.re, factor * delta.im};
  }
};

struct AddSquares {
  const Record<4>* tide;
  Record<4>* source;
  float weight;
  bool is_first;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const Record<4> values = tide[index];
    Record<4> sums = is_first ? Record<4>{} : source[index];
    GPUSIM_UNROLL
    for (int i = 0; i < 4; ++i) {
      const float value = as_float(values.word[i]);
      sums.word[i] = as_word(fmaf(weight * value, value, as_float(sums.word[i])));
    }
    source[index] = sums;
  }
};

/// One component of the field whose divergence is minus a weighted sum of the two densities.
struct FillDisplacement {
  DensityModes density;
  const Complex* source;
  LptWeights weights;
  int axis;
  Complex* modes;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const Complex second = source == nullptr ? Complex{} : source[index];
    const Int3 n = density.wave_vector(index);
    const int squared = squared_length(n);
    if (squared == 0) {
      modes[index] = {};
      return;
    }
    const Complex first = density.at(n, squared);
    const float factor = static_cast<float>(n[axis]) / static_cast<float>(squared);
    modes[index] = {-factor * fmaf(weights.first, first.im, weights.second * second.im),
                    factor * fmaf(weights.first, first.re, weights.second * second.re)};
  }
};

struct StoreComponent {
  MeshGeometry lattice;
  const float* field;
  FieldView target;
  int position_axis;  ///< Negative for a velocity.
  float spacing;

  struct Loaded {
    float value;
    Int3 site;
  };

  [[nodiscard]] GPUSIM_HD Loaded load(std::int64_t index) const {
    const unsigned side = lattice.side;
    const unsigned row = static_cast<unsigned>(index) / side;
    const unsigned z = static_cast<unsigned>(index) - row * side;
    return {field[std::int64_t{row} * lattice.pitch + z],
            {static_cast<int>(row / side), static_cast<int>(row % side), static_cast<int>(z)}};
  }

  GPUSIM_HD void use(std::int64_t index, const Loaded& loaded) const {
    if (position_axis < 0) return target.set(index, loaded.value);
    const float site = static_cast<float>(loaded.site[position_axis]) + 0.5F;
    target.set(index, lattice.wrap_coordinate(fmaf(site, spacing, loaded.value)));
  }
};

DensityModes density_modes(const LptSpec& spec, const MeshGeometry& lattice, const float* amplitudes) {
  return {lattice, amplitudes, spec.seed, spec.fixed, spec.paired};
}

}  // namespace

void generate_uniform(ParticleStore& particles, const MeshGeometry& mesh, std::uint64_t seed) {
  for_each(particles.device(), particles.count(), PlaceAtRandom{particles.view(), mesh, seed});
  number_rows(particles, 0);
}

LptGenerator::LptGenerator(Device& device, LptSpec spec)
    : device_(&device),
      spec_(std::move(spec)),
      lattice_(spec_.per_side, spec_.box),
      amplitudes_(device, spec_.amplitudes),
      field_(device, lattice_.words()),
      source_(device, spec_.is_second_order() ? lattice_.words() : 0),
      fft_(make_fft3d(device, lattice_, field_.data())) {}

std::uint64_t LptGenerator::bytes_for(int per_side, bool second_order) {
  const std::int64_t amplitudes = 3 * (per_side / 2) * (per_side / 2) + 1;
  return ((second_order ? 2 : 1) * MeshGeometry(per_side, 1).words() + amplitudes) * sizeof(float);
}

void LptGenerator::compute_second_order_source() const {
  const DensityModes density = density_modes(spec_, lattice_, amplitudes_.data());
  for (const Tide& tide : kTides) {
    for_each(*device_, density.count(),
             FillTide{density, tide, reinterpret_cast<Complex*>(field_.data())});
    fft_->inverse(field_.data());
    for_each(*device_, lattice_.words() / 4,
             AddSquares{reinterpret_cast<const Record<4>*>(field_.data()),
                        reinterpret_cast<Record<4>*>(source_.data()), tide.weight,
                        &tide == kTides.data()});
  }
  fft_->forward(source_.data());
}

void LptGenerator::generate(ParticleStore& particles) const {
  if (spec_.is_second_order()) compute_second_order_source();

  const DensityModes density = density_modes(spec_, lattice_, amplitudes_.data());
  const auto spacing = static_cast<float>(spec_.box / spec_.per_side);
  const auto store = [&](Field target, int axis, const LptWeights& weights, int position_axis) {
    const double per_fundamental = spec_.box / (2 * M_PI);
    const LptWeights scaled{
        static_cast<float>(weights.first * per_fundamental),
        static_cast<float>(weights.second * per_fundamental / static_cast<double>(lattice_.cells()))};
    for_each(*device_, density.count(),
             FillDisplacement{density, reinterpret_cast<const Complex*>(source_.data()), scaled, axis,
                              reinterpret_cast<Complex*>(field_.data())});
    fft_->inverse(field_.data());
    stream_each(*device_, particles.count(),
                StoreComponent{lattice_, field_.data(), particles.view()[target], position_axis, spacing});
  };
  for (int axis = 0; axis < 3; ++axis) {
    store(position_field(axis), axis, spec_.position, axis);
    store(velocity_field(axis), axis, spec_.velocity, -1);
  }
  number_rows(particles, 0);
}

}  // namespace gpusim
