#include <cmath>

#include "kernels/backend/for_each.cuh"
#include "kernels/maps/spectrum_meter.hpp"

namespace gpusim {
namespace {

using AxisFactor = SpectrumMeter::AxisFactor;

GPUSIM_HD FourierMode turned(FourierMode value, const AxisFactor& by) {
  return {value.re * by.cosine - value.im * by.sine, value.re * by.sine + value.im * by.cosine};
}

GPUSIM_HD int wave_number_at(int index, int side) {
  return 2 * index > side ? index - side : index;
}

/// Turns fixed-point mass into the density contrast, in place, four words at a time.
struct ToContrast {
  DensityField field;  ///< Of the rank's own planes alone.
  double inverse_mean;

  struct alignas(16) Quad {
    Word words[4];
  };

  GPUSIM_HD void operator()(std::int64_t index) const {
    const MeshGeometry& mesh = field.mesh;
    const auto row = static_cast<int>(index / (mesh.pitch / 4));
    const auto z = static_cast<int>(4 * index - std::int64_t{row} * mesh.pitch);
    const int x = mesh.first_plane + row / mesh.side;
    const int y = row % mesh.side;
    Quad quad = reinterpret_cast<Quad*>(field.words)[index];
    GPUSIM_UNROLL
    for (int i = 0; i < 4; ++i) {
      const std::uint64_t fixed_mass = field.high_word(x, y, z + i) << 32U | quad.words[i];
      quad.words[i] =
          as_word(static_cast<float>(static_cast<double>(fixed_mass) * inverse_mean - 1));
    }
    reinterpret_cast<Quad*>(field.words)[index] = quad;
  }
};

/// The least z, not negative, whose square is `squared` or more.
GPUSIM_HD int root_above(int squared) {
  if (squared <= 0) return 0;
  const auto root = static_cast<int>(sqrtf(static_cast<float>(squared)));
  return root * root < squared ? root + 1 : root;
}

/// The mean of the two meshes' transforms, without the window.
struct InterlacedModes {
  MeshGeometry mesh;
  const FourierMode* plain;
  const FourierMode* shifted;
  const AxisFactor* factors;

  [[nodiscard]] GPUSIM_HD FourierMode at(int x, int y, int z) const {
    const std::int64_t index = mesh.index(x, y, 0) / 2 + z;
    const FourierMode first = plain[index];
    const FourierMode second =
        turned(turned(turned(shifted[index], factors[x]), factors[y]), factors[z]);
    const float scale =
        0.5F * factors[x].inverse_window * factors[y].inverse_window * factors[z].inverse_window;
    return {scale * (first.re + second.re), scale * (first.im + second.im)};
  }
};

InterlacedModes interlaced(const MeshGeometry& own, const float* plain, const float* shifted,
                           const AxisFactor* factors) {
  return {own, reinterpret_cast<const FourierMode*>(plain),
          reinterpret_cast<const FourierMode*>(shifted), factors};
}

/// Sums the ring where one bin in k cuts one plane of constant x. Since x and y count alike, it
/// does not matter if the transform has swapped them.
struct SumRing {
  InterlacedModes modes;
  Bin* by_plane;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const MeshGeometry& mesh = modes.mesh;
    const int bins = mesh.side / 2;
    const int x = mesh.first_plane + static_cast<int>(index / bins);
    const int bin = static_cast<int>(index % bins) + 1;
    // The squared wave numbers that round to this bin, and lie below the Nyquist frequency.
    const int lowest = bin * (bin - 1) + 1;
    const int beyond = bin < bins ? bin * (bin + 1) + 1 : bin * bin;
    const int nx = wave_number_at(x, mesh.side);

    Bin sum;
    for (int y = 0; y < mesh.side; ++y) {
      const int ny = wave_number_at(y, mesh.side);
      const int across = nx * nx + ny * ny;
      for (int z = root_above(lowest - across); across + z * z < beyond; ++z) {
        const double copies = z > 0 ? 2 : 1;  // A real transform leaves out the conjugates.
        sum.modes += copies;
        sum.wave_number += copies * sqrtf(static_cast<float>(across + z * z));
        const double own = copies * power(x, y, z);
        const double mu2 = static_cast<float>(z * z) / static_cast<float>(across + z * z);
        sum.power += own;
        sum.power_2 += own * (3 * mu2 - 1) / 2;
        sum.power_4 += own * ((35 * mu2 - 30) * mu2 + 3) / 8;
      }
    }
    by_plane[index] = sum;
  }

  [[nodiscard]] GPUSIM_HD double power(int x, int y, int z) const {
    const FourierMode mode = modes.at(x, y, z);
    const double re = mode.re;
    const double im = mode.im;
    return re * re + im * im;
  }
};

/// Copies those of LargeModes that this rank has, and clears the others.
struct CopyLargeModes {
  InterlacedModes modes;
  bool is_swapped;  ///< In x and y.
  FourierMode* large;

  GPUSIM_HD void operator()(std::int64_t index) const {
    constexpr int kMost = LargeModes::kMost;
    const MeshGeometry& mesh = modes.mesh;
    const int row = static_cast<int>(index) / (kMost + 1);
    const int nx = row / LargeModes::kSide - kMost;
    const int ny = row % LargeModes::kSide - kMost;
    const int z = static_cast<int>(index) % (kMost + 1);
    const int x = ((is_swapped ? ny : nx) + mesh.side) % mesh.side;
    const int y = ((is_swapped ? nx : ny) + mesh.side) % mesh.side;
    large[index] = {0, 0};
    if (4 * (nx * nx + ny * ny + z * z) >= mesh.side * mesh.side) return;
    if (x >= mesh.first_plane && x < mesh.first_plane + mesh.planes)
      large[index] = modes.at(x, y, z);
  }
};

struct SumPlanes {
  int side;
  int planes;
  const Bin* by_plane;
  Bin* bins;

  GPUSIM_HD void operator()(std::int64_t bin) const {
    Bin sum;
    for (int x = 0; x < planes; ++x) {
      sum.add(by_plane[x * (side / 2) + bin]);
    }
    const double cells = static_cast<double>(side) * side * side;
    sum.power /= cells * cells;
    sum.power_2 /= cells * cells;
    sum.power_4 /= cells * cells;
    bins[bin] = sum;
  }
};

template <int Order>
struct MoveAlongZ {
  AnyView particles;
  ReadoutSource source;
  MeshGeometry mesh;
  float factor;
  Word* moved;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const float speed = source.velocity<Order>(particles, slot).z;
    moved[slot] = as_word(mesh.wrap_coordinate(fmaf(factor, speed, particles[Field::z].get(slot))));
  }
};

std::vector<AxisFactor> axis_factors(int side) {
  std::vector<AxisFactor> factors(side, {1, 0, 1});
  for (int index = 1; index < side; ++index) {
    const double angle = M_PI * wave_number_at(index, side) / side;
    factors[index] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle)),
                      static_cast<float>(std::pow(angle / std::sin(angle), TileDeposit::kOrder))};
  }
  return factors;
}

}  // namespace

SpectrumMeter::Arrays::Arrays(Scratch& scratch, const Spec& spec)
    : list(scratch, spec.problem.count, spec.mesh),
      plain(scratch.take<float>(spec.slabs().stored().words())),
      shifted(scratch.take<float>(spec.slabs().stored().words())),
      carries(
          scratch.take<CarryTable::Entry>(CarryTable::capacity_for(spec.problem.total_fixed_mass))),
      factors(scratch.take<AxisFactor>(spec.mesh.side)),
      by_plane(
          scratch.take<Bin>(spec.problem.ranks.share(spec.mesh.side).count * (spec.mesh.side / 2))),
      bins(scratch.take<Bin>(spec.mesh.side / 2)),
      large(scratch.take<FourierMode>(LargeModes::kCount)),
      moved_z(scratch.take<Word>(spec.in_redshift_space ? spec.problem.count : 0)) {}

SpectrumMeter::SpectrumMeter(Device& device, const Spec& spec, Scratch scratch)
    : device_(&device),
      spec_(spec),
      stored_(spec.slabs().stored()),
      own_(own_planes(spec.mesh, spec.problem.ranks)),
      own_start_(stored_.index(own_.first_plane, 0, 0)),
      arrays_(scratch, spec),
      deposit_(device, spec.mesh, arrays_.list),
      fft_(make_slab_fft(device, own_, arrays_.plain + own_start_, spec.problem.ranks)),
      factors_(axis_factors(spec.mesh.side)) {
  if (spec.problem.ranks.are_several()) ghosts_.emplace(device, spec.slabs(), "exchange_density");
}

std::uint64_t SpectrumMeter::exchange_bytes(const Spec& spec) {
  const Ranks& ranks = spec.problem.ranks;
  // Its ghosts always go with their carries.
  return 2 * GhostPlanes::bytes_for(spec.slabs()) +
         slab_fft_bytes(own_planes(spec.mesh, ranks), ranks);
}

void SpectrumMeter::transform(const AnyView& particles, std::int64_t count, float shift,
                              float* values) {
  const MeshGeometry& mesh = stored_;
  const std::int64_t carries = CarryTable::capacity_for(spec_.problem.total_fixed_mass);
  const DensityField field{.mesh = mesh,
                           .words = reinterpret_cast<Word*>(values),
                           .carries = {arrays_.carries, static_cast<std::uint32_t>(carries - 1)}};
  device_->clear(values, mesh.words() * sizeof(float));
  device_->clear(arrays_.carries, carries * sizeof(CarryTable::Entry));
  deposit_.deposit(particles, count, spec_.problem.masses, shift, field);
  if (ghosts_) ghosts_->add_to_owners(field);
  for_each(*device_, own_.words() / 4,
           ToContrast{{.mesh = own_, .words = field.words + own_start_, .carries = field.carries},
                      static_cast<double>(mesh.cells()) /
                          static_cast<double>(spec_.problem.total_fixed_mass)});
  fft_->forward(values + own_start_);
}

std::vector<Bin> SpectrumMeter::measure(const ParticleStore& particles) {
  return measure(particles.view(), particles.count());
}

std::vector<Bin> SpectrumMeter::measure_in_redshift_space(const ReadoutSource& source,
                                                          float factor) {
  const ParticleStore& particles = *source.particles;
  with_order(source.forces.order, [&](auto order) {
    for_each(*device_, particles.count(),
             MoveAlongZ<order()>{particles.view(), source, spec_.mesh, factor, arrays_.moved_z});
  });
  return measure(particles.view().with(Field::z, {arrays_.moved_z}), particles.count());
}

std::vector<Bin> SpectrumMeter::measure(const AnyView& particles, std::int64_t count) {
  const int side = spec_.mesh.side;
  device_->copy(arrays_.factors, factors_.data(), side * sizeof(AxisFactor));
  deposit_.list_by_tile(particles, count);
  transform(particles, count, 0, arrays_.plain);
  transform(particles, count, 0.5F, arrays_.shifted);
  for_each(*device_, std::int64_t{own_.planes} * (side / 2),
           SumRing{interlaced(own_, arrays_.plain + own_start_, arrays_.shifted + own_start_,
                              arrays_.factors),
                   arrays_.by_plane});
  for_each(*device_, side / 2, SumPlanes{side, own_.planes, arrays_.by_plane, arrays_.bins});

  const std::vector<Bin> parts =
      spec_.problem.ranks.join(download(*device_, arrays_.bins, side / 2));
  std::vector<Bin> bins(side / 2);
  for (std::size_t i = 0; i < parts.size(); ++i) bins[i % bins.size()].add(parts[i]);
  return bins;
}

LargeModes SpectrumMeter::large_modes() const {
  const Ranks& ranks = spec_.problem.ranks;
  for_each(*device_, LargeModes::kCount,
           CopyLargeModes{interlaced(own_, arrays_.plain + own_start_, arrays_.shifted + own_start_,
                                     arrays_.factors),
                          ranks.are_several(), arrays_.large});
  const std::vector<FourierMode> parts =
      ranks.join(download(*device_, arrays_.large, LargeModes::kCount));
  const auto cells = static_cast<float>(spec_.mesh.cells());
  LargeModes modes{std::vector<FourierMode>(LargeModes::kCount)};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    modes.values[i % LargeModes::kCount].re += parts[i].re / cells;
    modes.values[i % LargeModes::kCount].im += parts[i].im / cells;
  }
  return modes;
}

}  // namespace gpusim
