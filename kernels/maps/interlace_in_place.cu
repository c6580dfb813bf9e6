#include "kernels/backend/for_each.cuh"
#include "kernels/maps/compact_deposit.hpp"
#include "kernels/maps/interlace_in_place.hpp"

namespace gpusim {
namespace in_place {

/// Added to every fixed-point mass, so that one which is a little negative needs no carry.
constexpr std::int64_t kBias = std::int64_t{1} << 31U;

/// Calls change(x, y, z, pair) for the two words of a row from z on, unless they are padding.
template <class Change>
struct EachPair {
  MeshGeometry mesh;
  int length;  ///< Of a row, in words.
  Word* words;
  Change change;
  double rows_per_pair = 2.0 / mesh.pitch;

  [[nodiscard]] GPUSIM_HD Record<2> load(std::int64_t index) const {
    return reinterpret_cast<Record<2>*>(words)[index];
  }

  GPUSIM_HD void use(std::int64_t index, Record<2> pair) const {
    const auto row = static_cast<unsigned>((static_cast<double>(index) + 0.5) * rows_per_pair);
    const auto z = static_cast<int>(2 * index - std::int64_t{row} * mesh.pitch);
    if (z >= length) return;
    change(static_cast<int>(row / mesh.side), static_cast<int>(row % mesh.side), z, pair.word);
    reinterpret_cast<Record<2>*>(words)[index] = pair;
  }
};

/// From the transform of the plain mesh to that of the same field on the shifted nodes. Modes at
/// the Nyquist frequency have no such phase, and no bin takes them.
struct TurnToShifted {
  const SpectrumMeter::AxisFactor* factors;
  int nyquist;
  float scale;

  GPUSIM_HD void operator()(int x, int y, int z, Word* mode) const {
    const Int3 n{x, y, z / 2};
    float re = scale * as_float(mode[0]), im = scale * as_float(mode[1]);
    repeat<3>([&](int axis) {
      const float cosine = n[axis] == nyquist ? 0 : factors[n[axis]].cosine;
      const float sine = n[axis] == nyquist ? 0 : factors[n[axis]].sine;
      const float turned = re * cosine + im * sine;
      im = im * cosine - re * sine;
      re = turned;
    });
    mode[0] = as_word(re), mode[1] = as_word(im);
  }
};

/// A negative carry is a large one, modulo 2^64.
struct ToFixedPoint {
  CarryTable carries;

  GPUSIM_HD void operator()(int x, int y, int z, Word* cells) const {
    repeat<2>([&](int i) {
      const std::int64_t biased = llrintf(as_float(cells[i])) + kBias;
      cells[i] = static_cast<Word>(biased);
      if (const std::int64_t high = biased >> 32U; high != 0) carries.add(x, y, z + i, high);
    });
  }
};

struct ToContrast {
  CarryTable carries;
  double inverse_mean;

  GPUSIM_HD void operator()(int x, int y, int z, Word* cells) const {
    repeat<2>([&](int i) {
      const auto biased = static_cast<std::int64_t>(carries.at(x, y, z + i) << 32U | cells[i]);
      cells[i] =
          as_word(static_cast<float>(static_cast<double>(biased - kBias) * inverse_mean - 1));
    });
  }
};

}  // namespace in_place

void interlace_in_place(const Problem& problem, const ReadoutSource& source, float along_z,
                        const SpectrumMeter::AxisFactor* factors, const Fft3d& fft,
                        const DensityField& field) {
  Device& device = source.particles->device();
  const MeshGeometry& mesh = field.mesh;
  auto* values = reinterpret_cast<float*>(field.words);
  const auto cells = static_cast<double>(mesh.cells());
  const double mean = static_cast<double>(problem.total_fixed_mass) / cells;
  const auto change_words = [&]<class Change>(int length, const Change& change) {
    stream_each(device, mesh.words() / 2,
                in_place::EachPair<Change>{mesh, length, field.words, change});
  };
  const auto clear_carries = [&] {
    device.clear(field.carries.entries,
                 (field.carries.mask + std::size_t{1}) * sizeof(CarryTable::Entry));
  };

  device.clear(values, mesh.words() * sizeof(float));
  clear_carries();
  deposit_compact({source, along_z, 0}, problem.masses.common, field);
  to_contrast(device, field, problem.total_fixed_mass);
  fft.forward(values);
  change_words(mesh.side + 2,
               in_place::TurnToShifted{factors, mesh.side / 2, static_cast<float>(mean / cells)});
  fft.inverse(values);

  clear_carries();
  change_words(mesh.side, in_place::ToFixedPoint{field.carries});
  deposit_compact({source, along_z, 0.5F}, problem.masses.common, field);
  change_words(mesh.side, in_place::ToContrast{field.carries, 1 / mean});
  fft.forward(values);
}

}  // namespace gpusim
