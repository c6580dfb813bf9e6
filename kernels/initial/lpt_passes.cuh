#pragma once

#include <algorithm>
#include <array>

#include "kernels/backend/for_each.cuh"
#include "kernels/initial/generate.hpp"
#include "kernels/physics/random.hpp"

// What the orders of Lagrangian perturbation theory share. A field is made of `Modes`, which are
// divided by their squared wave vector, is transformed, and goes to a `Sink`.

namespace gpusim::lpt {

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
  bool swaps_x_and_y;

  [[nodiscard]] std::int64_t count() const { return lattice.words() / 2; }

  /// Where a complex word lies in the mesh.
  [[nodiscard]] GPUSIM_HD Int3 site(std::int64_t index) const {
    const unsigned side = lattice.side, length = lattice.pitch / 2U;
    // A GPU is slow to divide 64 bits.
    const auto low = static_cast<unsigned>(index);
    const unsigned row = index == low ? low / length : static_cast<unsigned>(index / length);
    return {lattice.first_plane + static_cast<int>(row / side), static_cast<int>(row % side),
            static_cast<int>(low - row * length)};
  }

  /// Zero for padding and for Nyquist modes.
  [[nodiscard]] GPUSIM_HD Int3 wave_vector(const Int3& at) const {
    const int side = lattice.side;
    if (2 * at.x == side || 2 * at.y == side || 2 * at.z >= side) return {};
    const int x = swaps_x_and_y ? at.y : at.x;
    const int y = swaps_x_and_y ? at.x : at.y;
    return {2 * x > side ? x - side : x, 2 * y > side ? y - side : y, at.z};
  }

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t /*index*/) const { return {}; }

  [[nodiscard]] GPUSIM_HD Complex at(const Int3& n, int squared, Complex /*loaded*/) const {
    return drawn(n, amplitudes[squared]);
  }

  /// The seed's mode, for that rms.
  [[nodiscard]] GPUSIM_HD Complex drawn(const Int3& n, float amplitude) const {
    const RandomMode mode = random_mode(seed, n);
    const float sign = paired ? -1.0F : 1.0F;
    // The lattice is half a spacing off the origin, by which the phases must turn.
    const float shift = static_cast<float>(n.x + n.y + n.z) / static_cast<float>(lattice.side);
    return polar(sign * amplitude * (fixed ? 1 : mode.modulus), mode.half_turns + shift);
  }
};

/// A sum of second derivatives of a potential phi.
struct Tide {
  Int3 diagonal;      ///< The multiples of phi_xx, phi_yy and phi_zz in it.
  Int3 off_diagonal;  ///< Of phi_yz, phi_zx and phi_xy.
  float weight = 1;

  /// What it multiplies the potential's mode by, but for the sign.
  [[nodiscard]] GPUSIM_HD float form(const Int3& n) const {
    const Int3 &a = diagonal, &b = off_diagonal;
    return static_cast<float>((a.x * n.x + b.z * n.y) * n.x + (a.y * n.y + b.x * n.z) * n.y +
                              (a.z * n.z + b.y * n.x) * n.z);
  }
};

/// Six tides whose weighted squares add up to the second-order source, the sum over i < j of
/// phi_ii phi_jj - phi_ij^2. As squares, they need no more than one mesh at a time.
inline constexpr std::array<Tide, 6> kTides{{{{1, 1, 1}, {}, 1.0F / 3},
                                             {{1, -1, 0}, {}, -1.0F / 4},
                                             {{1, 1, -2}, {}, -1.0F / 12},
                                             {{}, {1, 0, 0}, -1},
                                             {{}, {0, 1, 0}, -1},
                                             {{}, {0, 0, 1}, -1}}};

/// Adds the weighted squares of a tide to the second-order source.
struct SquareSink {
  Complex* source;  ///< Two cells in each.
  float weight;
  bool is_first;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t index) const {
    return is_first ? Complex{} : source[index];
  }

  GPUSIM_HD void take(std::int64_t index, const Int3& /*site*/, Complex cells, Complex sums) const {
    source[index] = {fmaf(weight * cells.re, cells.re, sums.re),
                     fmaf(weight * cells.im, cells.im, sums.im)};
  }
};

struct TideModes {
  Tide tide;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t /*index*/) const { return {}; }

  [[nodiscard]] GPUSIM_HD Complex mode(const Int3& n, Complex delta, Complex /*loaded*/) const {
    const float form = tide.form(n);
    return {form * delta.re, form * delta.im};
  }
};

/// One component of the field whose divergence is minus a weighted sum of the two densities.
struct DisplacementModes {
  const Complex* source;
  LptWeights weights;
  int axis;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t index) const {
    return source == nullptr ? Complex{} : source[index];
  }

  [[nodiscard]] GPUSIM_HD Complex mode(const Int3& n, Complex first, Complex second) const {
    const auto along = static_cast<float>(n[axis]);
    return {-along * fmaf(weights.first, first.im, weights.second * second.im),
            along * fmaf(weights.first, first.re, weights.second * second.re)};
  }
};

/// Of the particle at a site, among this rank's.
GPUSIM_HD std::int64_t lattice_row(const MeshGeometry& lattice, const Int3& site) {
  const std::int64_t plane = site.x - lattice.first_plane;
  return (plane * lattice.side + site.y) * lattice.side + site.z;
}

/// Stores a displacement as a velocity, or added to the lattice as a position.
struct ParticleSink {
  MeshGeometry lattice;
  FieldView target;
  int position_axis;  ///< Negative for a velocity.
  float spacing;
  ColumnView<float> remainders;  ///< Null unless the positions are extended.

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t /*index*/) const { return {}; }

  GPUSIM_HD void take(std::int64_t /*index*/, const Int3& site, Complex cells,
                      Complex /*loaded*/) const {
    store({site.x, site.y, 2 * site.z}, cells.re);
    store({site.x, site.y, 2 * site.z + 1}, cells.im);
  }

  GPUSIM_HD void store(const Int3& site, float value) const {
    if (site.z >= lattice.side) return;
    const std::int64_t row = lattice_row(lattice, site);
    if (position_axis >= 0 && remainders.first != nullptr) {
      const Extended<float> x = split_wrapped((site[position_axis] + 0.5) / lattice.side + value);
      value = x.rounded;
      remainders(row, position_axis) = x.remainder;
    } else if (position_axis >= 0) {
      const float centre = static_cast<float>(site[position_axis]) + 0.5F;
      value = lattice.wrap_coordinate(fmaf(centre, spacing, value));
    }
    target.set(row, value);
  }
};

/// One pass between two transforms: the last field goes to its sink, and the next one's modes take
/// its place. The first is bound by memory and the second by arithmetic, so together they cost
/// little more than one.
template <class Density, class Sink, class Modes>
struct Exchange {
  Density density;
  Complex* field;
  Sink sink;
  Modes modes;
  bool has_last;
  bool has_next;

  using ForModes = decltype(modes.load(0));
  struct Loaded {
    Complex cells, for_sink, for_density;
    ForModes for_modes;
  };

  [[nodiscard]] GPUSIM_HD Loaded load(std::int64_t index) const {
    return {has_last ? field[index] : Complex{}, has_last ? sink.load(index) : Complex{},
            has_next ? density.load(index) : Complex{}, has_next ? modes.load(index) : ForModes{}};
  }

  GPUSIM_HD void use(std::int64_t index, const Loaded& loaded) const {
    const Int3 site = density.site(index);
    if (has_next) field[index] = next_mode(density.wave_vector(site), loaded);
    if (has_last) sink.take(index, site, loaded.cells, loaded.for_sink);
  }

  [[nodiscard]] GPUSIM_HD Complex next_mode(const Int3& n, const Loaded& loaded) const {
    const int squared = n.x * n.x + n.y * n.y + n.z * n.z;
    if (squared == 0) return {};
    const Complex mode =
        modes.mode(n, density.at(n, squared, loaded.for_density), loaded.for_modes);
    const float inverse_laplacian = 1 / static_cast<float>(squared);
    return {mode.re * inverse_laplacian, mode.im * inverse_laplacian};
  }
};

/// Transforms the fields modes_of(0) and on in turn, and hands each to sink_of(its number).
template <class Density, class ModesOf, class SinkOf>
void transform_fields(Device& device, const Fft3d& fft, const Density& density, float* field,
                      int count, ModesOf modes_of, SinkOf sink_of) {
  for (int next = 0; next <= count; ++next) {
    stream_each(device, density.count(),
                Exchange<Density, decltype(sink_of(0)), decltype(modes_of(0))>{
                    density, reinterpret_cast<Complex*>(field), sink_of(std::max(next - 1, 0)),
                    modes_of(std::min(next, count - 1)), next > 0, next < count});
    if (next < count) fft.inverse(field);
  }
}

template <class Density, class ModesOf, class SinkOf>
void transform_six_fields(Device& device, const Fft3d& fft, const Density& density, float* field,
                          ModesOf modes_of, SinkOf sink_of) {
  transform_fields(device, fft, density, field, 6, modes_of, sink_of);
}

/// The modes of the particles' field of that number: three of position, then three of velocity.
/// `source` is the transformed second-order source, or null.
inline DisplacementModes displacement_modes(const LptSpec& spec, const MeshGeometry& lattice,
                                            const Complex* source, int field) {
  const double per_fundamental = spec.box / (2 * M_PI);
  const double source_scale = per_fundamental / static_cast<double>(lattice.cells());
  const LptWeights& weights = field < 3 ? spec.position : spec.velocity;
  return {source,
          {static_cast<float>(weights.first * per_fundamental),
           static_cast<float>(weights.second * source_scale)},
          field % 3};
}

inline ParticleSink particle_sink(const LptSpec& spec, const MeshGeometry& lattice,
                                  ParticleStore& particles, int field) {
  return {lattice, particles.view()[static_cast<Field>(field)], field < 3 ? field : -1,
          static_cast<float>(spec.box / spec.per_side), particles.view().remainders()};
}

/// Leaves the transform of the second-order source in `source`.
template <class Density>
void find_second_source(Device& device, const Fft3d& fft, const Density& density, float* field,
                        Complex* source) {
  transform_six_fields(
      device, fft, density, field, [](int i) { return TideModes{kTides[i]}; },
      [&](int i) {
        return SquareSink{source, kTides[i].weight, i == 0};
      });
  fft.forward(reinterpret_cast<float*>(source));
}

/// Sets the positions and velocities, to first order or, with a `source`, to second.
template <class Density>
void displace(Device& device, const Fft3d& fft, const Density& density, float* field,
              const Complex* source, const LptSpec& spec, ParticleStore& particles) {
  transform_six_fields(
      device, fft, density, field,
      [&](int i) { return displacement_modes(spec, density.lattice, source, i); },
      [&](int i) { return particle_sink(spec, density.lattice, particles, i); });
}

}  // namespace gpusim::lpt
