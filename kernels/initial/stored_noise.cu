#include <algorithm>
#include <cmath>

#include "kernels/initial/stored_noise.cuh"
#include "kernels/particles/slabs.hpp"

namespace gpusim::lpt {
namespace {

GPUSIM_HD int squared_length(const Int3& n) { return n.x * n.x + n.y * n.y + n.z * n.z; }

/// Takes the long modes from the transform of a cube, and the others from the seed.
struct ComposeNoise {
  DensityModes drawn;
  MeshGeometry cube;
  const Complex* of_cube;  ///< Null for zeros.
  float whitening;
  Complex* modes;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const Int3 n = drawn.wave_vector(drawn.site(index));
    if (squared_length(n) == 0) {
      modes[index] = {};
    } else if (2 * abs(n.x) >= cube.side || 2 * abs(n.y) >= cube.side || 2 * n.z >= cube.side) {
      modes[index] = drawn.drawn(n, 1);
    } else {
      modes[index] = of_cube == nullptr ? Complex{} : given(index, n);
    }
  }

  [[nodiscard]] GPUSIM_HD Complex given(std::int64_t index, const Int3& n) const {
    const int side = drawn.lattice.side;
    const Complex mode =
        of_cube[cube.side == side ? index
                                  : cube.index(cube.wrap(n.x), cube.wrap(n.y), 2 * n.z) / 2];
    // Each lattice is half of its own spacing off the origin.
    const auto sum = static_cast<float>(n.x + n.y + n.z);
    const Complex turn =
        polar(whitening, sum / static_cast<float>(side) - sum / static_cast<float>(cube.side));
    return {mode.re * turn.re - mode.im * turn.im, mode.re * turn.im + mode.im * turn.re};
  }
};

struct ColourNoise {
  DensityModes drawn;
  const float* amplitudes;
  const Complex* modes;
  Complex* field;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const float amplitude = amplitudes[squared_length(drawn.wave_vector(drawn.site(index)))];
    field[index] = {amplitude * modes[index].re, amplitude * modes[index].im};
  }
};

struct SquareCells {
  float* cells;

  GPUSIM_HD void operator()(std::int64_t word) const { cells[word] *= cells[word]; }
};

struct AddWhitened {
  DensityModes drawn;
  const float* amplitudes;
  float weight;
  const Complex* field;
  Complex* modes;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const int squared = squared_length(drawn.wave_vector(drawn.site(index)));
    if (squared == 0) return;
    const float factor = weight / amplitudes[squared];
    modes[index] = {fmaf(factor, field[index].re, modes[index].re),
                    fmaf(factor, field[index].im, modes[index].im)};
  }
};

}  // namespace

void StoredNoise::fill_gaussian() const {
  // A cube of the lattice's side is shared out as that is. Each rank has all of a smaller one.
  const bool is_smaller = spec.side < drawn.lattice.side;
  const MeshGeometry cube = is_smaller ? MeshGeometry(spec.side, 1) : drawn.lattice;
  const Buffer<float> whole(device, is_smaller && spec.read ? cube.words() : 0);
  float* const words = !spec.read ? nullptr : is_smaller ? whole.data() : field;
  std::unique_ptr<Fft3d> own_fft;
  if (spec.read) {
    if (is_smaller) own_fft = make_fft3d(device, cube, words);
    const std::vector<float> values = spec.read({cube.first_plane, cube.planes}, cube.pitch);
    if (!values.empty()) device.copy(words, values.data(), values.size() * sizeof(float));
    device.synchronize();
    (is_smaller ? *own_fft : fft).forward(words);
  }
  for_each(device, drawn.count(),
           ComposeNoise{drawn, cube, reinterpret_cast<const Complex*>(words),
                        static_cast<float>(std::pow(std::max(cube.side, 1), -1.5)), modes});
  device.synchronize();
}

void StoredNoise::find_potential() const {
  const Buffer<float> amplitudes(device, spec.potential_amplitudes);
  for_each(device, drawn.count(),
           ColourNoise{drawn, amplitudes.data(), modes, reinterpret_cast<Complex*>(field)});
  fft.inverse(field);
  device.synchronize();
}

void StoredNoise::square_potential() const {
  for_each(device, drawn.lattice.words(), SquareCells{field});
}

void StoredNoise::add_square() const {
  const Buffer<float> amplitudes(device, spec.potential_amplitudes);
  fft.forward(field);
  for_each(device, drawn.count(),
           AddWhitened{drawn, amplitudes.data(),
                       static_cast<float>(spec.f_nl / static_cast<double>(drawn.lattice.cells())),
                       reinterpret_cast<const Complex*>(field), modes});
  device.synchronize();
}

}  // namespace gpusim::lpt

namespace gpusim {

std::uint64_t NoiseSpec::bytes_for(int per_side, const Ranks& ranks) const {
  if (!is_stored()) return 0;
  const std::int64_t of_cube = side < per_side ? MeshGeometry(side, 1).words() : 0;
  const std::int64_t of_potential = f_nl != 0 ? 3 * (per_side / 2) * (per_side / 2) + 1 : 0;
  return (own_planes({per_side, 1}, ranks).words() + std::max(of_cube, of_potential)) *
         sizeof(float);
}

std::vector<float> lattice_noise(Device& device, const LptSpec& spec) {
  const MeshGeometry lattice(spec.per_side, 1, device.kind() == DeviceKind::gpu ? 2 : 8);
  const Buffer<float> field(device, lattice.words());
  const auto fft = make_fft3d(device, lattice, field.data());
  const lpt::DensityModes drawn{lattice, nullptr, spec.seed, spec.fixed, spec.paired, false};
  // Each mode is composed from its own word, so one mesh will do.
  lpt::StoredNoise{device,     *fft,         drawn,
                   spec.noise, field.data(), reinterpret_cast<lpt::Complex*>(field.data())}
      .fill_gaussian();
  fft->inverse(field.data());

  std::vector<float> values = download(device, field.data(), field.size());
  const auto whitening = static_cast<float>(std::pow(lattice.side, -1.5));
  for (std::int64_t cell = 0; cell < lattice.cells(); ++cell)
    values[cell] = whitening * values[cell + cell / lattice.side * (lattice.pitch - lattice.side)];
  values.resize(lattice.cells());
  return values;
}

}  // namespace gpusim
