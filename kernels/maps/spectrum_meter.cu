#include <cmath>

#include "kernels/backend/for_each.cuh"
#include "kernels/maps/interlace_in_place.hpp"
#include "kernels/maps/spectrum_meter.hpp"
#include "kernels/particles/analysis_memory.hpp"

namespace gpusim {
namespace {

using AxisFactor = SpectrumMeter::AxisFactor;

GPUSIM_HD FourierMode turned(FourierMode value, const AxisFactor& by) {
  return {value.re * by.cosine - value.im * by.sine, value.re * by.sine + value.im * by.cosine};
}

GPUSIM_HD int wave_number_at(int index, int side) {
  return 2 * index > side ? index - side : index;
}

/// The least z, not negative, whose square is `squared` or more.
GPUSIM_HD int root_above(int squared) {
  if (squared <= 0) return 0;
  const auto root = static_cast<int>(sqrtf(static_cast<float>(squared)));
  return root * root < squared ? root + 1 : root;
}

/// The mean of the two meshes' transforms, without the window.
struct InterlacedModes {
  MeshGeometry mesh;
  const FourierMode* plain;  ///< Null where it has been added to the other.
  const FourierMode* shifted;
  const AxisFactor* factors;

  [[nodiscard]] GPUSIM_HD FourierMode at(int x, int y, int z) const {
    const std::int64_t index = mesh.index(x, y, 0) / 2 + z;
    const FourierMode first = plain == nullptr ? FourierMode{} : plain[index];
    const FourierMode second =
        turned(turned(turned(shifted[index], factors[x]), factors[y]), factors[z]);
    const float scale =
        0.5F * factors[x].inverse_window * factors[y].inverse_window * factors[z].inverse_window;
    return {scale * (first.re + second.re), scale * (first.im + second.im)};
  }
};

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

/// Copies those of LargeModes that are in memory.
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

std::vector<AxisFactor> axis_factors(int side) {
  std::vector<AxisFactor> factors(side, {1, 0, 1});
  for (int index = 1; index < side; ++index) {
    const double angle = M_PI * wave_number_at(index, side) / side;
    factors[index] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle)),
                      static_cast<float>(std::pow(angle / std::sin(angle), TileDeposit::kOrder))};
  }
  return factors;
}

CarryTable take_carries(Scratch& scratch, const Problem& problem) {
  const std::int64_t capacity =
      (problem.is_compact() ? 2 : 1) * CarryTable::capacity_for(problem.total_fixed_mass);
  return {scratch.take<CarryTable::Entry>(capacity), static_cast<std::uint32_t>(capacity - 1)};
}

}  // namespace

SpectrumMeter::Arrays::Arrays(Scratch& scratch, const Spec& spec, const ModeRows::Cuts& cuts)
    : carries(take_carries(scratch, spec.problem)),
      factors(scratch.take<AxisFactor>(spec.mesh.side)),
      by_plane(
          scratch.take<Bin>(spec.problem.ranks.share(spec.mesh.side).count * (spec.mesh.side / 2))),
      bins(scratch.take<Bin>(spec.mesh.side / 2)),
      large(scratch.take<FourierMode>(LargeModes::kCount)) {
  const MeshGeometry held = cuts.rows > 0 ? spec.mesh.part({0, cuts.rows}) : spec.slabs().stored();
  shifted = scratch.take<float>(held.words());
  if (spec.problem.is_compact()) return;
  plain = scratch.take<float>(held.words());
  std::int64_t listed = spec.problem.count;
  if (cuts.rows > 0) {
    slab = scratch.take<float>(spec.mesh.part({0, cuts.planes + 1}).words());
    listed = ModeRows::batch_size(listed, spec.mesh);
  }
  list.emplace(scratch, listed, spec.mesh);
  moved_z = scratch.take<Word>(spec.in_redshift_space ? listed : 0);
}

ModeRows::Cuts SpectrumMeter::choose_cuts(const Spec& spec) {
  if (spec.problem.ranks.are_several() || spec.problem.is_compact()) return {};
  const std::uint64_t whole = Scratch::bytes_for<Arrays>(spec, ModeRows::Cuts{});
  const std::uint64_t most = spec.most_bytes.value_or(bounded_bytes(spec.problem, whole));
  if (whole <= most) return {};
  const std::uint64_t least = Scratch::bytes_for<Arrays>(spec, ModeRows::Cuts{1, 1});
  return ModeRows::Cuts::within(spec.mesh, most - std::min(least, most));
}

SpectrumMeter::SpectrumMeter(Device& device, const Spec& spec, Scratch scratch)
    : device_(&device),
      spec_(spec),
      cuts_(choose_cuts(spec)),
      stored_(spec.slabs().stored()),
      own_(own_planes(spec.mesh, spec.problem.ranks)),
      own_start_(stored_.index(own_.first_plane, 0, 0)),
      arrays_(scratch, spec, cuts_),
      factors_(axis_factors(spec.mesh.side)) {
  if (cuts_.rows > 0) {
    rows_.emplace(device, spec.problem, spec.mesh, cuts_,
                  ModeRows::Arrays{arrays_.slab, *arrays_.list, arrays_.moved_z, arrays_.carries},
                  arrays_.plain);
    return;
  }
  if (arrays_.list) deposit_.emplace(device, spec.mesh, *arrays_.list);
  fft_ = make_slab_fft(device, own_, arrays_.shifted + own_start_, spec.problem.ranks);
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
  const CarryTable& carries = arrays_.carries;
  const DensityField field{
      .mesh = stored_, .words = reinterpret_cast<Word*>(values), .carries = carries};
  device_->clear(values, stored_.words() * sizeof(float));
  device_->clear(carries.entries, (carries.mask + std::size_t{1}) * sizeof(CarryTable::Entry));
  deposit_->deposit(particles, count, spec_.problem.masses, shift, field);
  if (ghosts_) ghosts_->add_to_owners(field);
  to_contrast(*device_, {.mesh = own_, .words = field.words + own_start_, .carries = carries},
              spec_.problem.total_fixed_mass);
  fft_->forward(values + own_start_);
}

void SpectrumMeter::sum_modes(const MeshGeometry& held, bool is_swapped) {
  const int bins = held.side / 2;
  const InterlacedModes modes{
      held, reinterpret_cast<const FourierMode*>(arrays_.plain + own_start_),
      reinterpret_cast<const FourierMode*>(arrays_.shifted + own_start_), arrays_.factors};
  for_each(
      *device_, std::int64_t{held.planes} * bins,
      SumRing{modes, arrays_.by_plane + std::int64_t{held.first_plane - own_.first_plane} * bins});
  for_each(*device_, LargeModes::kCount, CopyLargeModes{modes, is_swapped, arrays_.large});
}

void SpectrumMeter::sum_whole_mesh(const ReadoutSource& source, float along_z) {
  if (spec_.problem.is_compact()) {
    interlace_in_place(spec_.problem, source, along_z, arrays_.factors, *fft_,
                       {.mesh = stored_,
                        .words = reinterpret_cast<Word*>(arrays_.shifted),
                        .carries = arrays_.carries});
    return sum_modes(own_, false);
  }
  const std::int64_t count = source.particles->count();
  const AnyView particles =
      ShiftedParticles{source, along_z}.view({0, count}, spec_.mesh, arrays_.moved_z);
  deposit_->list_by_tile(particles, count);
  transform(particles, count, 0, arrays_.plain);
  transform(particles, count, 0.5F, arrays_.shifted);
  sum_modes(own_, spec_.problem.ranks.are_several());
}

void SpectrumMeter::sum_in_passes(const ReadoutSource& source, float along_z) {
  for (int first = 0; first < own_.side; first += cuts_.rows) {
    rows_->find({source, along_z, 0}, first, arrays_.plain);
    rows_->find({source, along_z, 0.5F}, first, arrays_.shifted);
    sum_modes(own_.part(Interval{first, cuts_.rows}.within({0, own_.side})), true);
  }
}

std::vector<Bin> SpectrumMeter::measure(const ParticleStore& particles) {
  return measure_in_redshift_space({.particles = &particles}, 0);
}

std::vector<Bin> SpectrumMeter::measure_in_redshift_space(const ReadoutSource& source,
                                                          float factor) {
  const int side = spec_.mesh.side;
  device_->copy(arrays_.factors, factors_.data(), side * sizeof(AxisFactor));
  device_->clear(arrays_.large, LargeModes::kCount * sizeof(FourierMode));
  rows_ ? sum_in_passes(source, factor) : sum_whole_mesh(source, factor);
  for_each(*device_, side / 2, SumPlanes{side, own_.planes, arrays_.by_plane, arrays_.bins});

  const std::vector<Bin> parts =
      spec_.problem.ranks.join(download(*device_, arrays_.bins, side / 2));
  std::vector<Bin> bins(side / 2);
  for (std::size_t i = 0; i < parts.size(); ++i) bins[i % bins.size()].add(parts[i]);
  return bins;
}

LargeModes SpectrumMeter::large_modes() const {
  const Ranks& ranks = spec_.problem.ranks;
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
