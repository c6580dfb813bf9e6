#pragma once

#include <vector>

#include "kernels/exact/ewald_cells.cuh"
#include "kernels/exact/ewald_waves.hpp"

namespace gpusim {

/// A sum in fixed point, from 2^-60 to 2^55, whose words need no carries for 2^32 terms.
struct WideSum {
  static constexpr int kWords = 3;
  static constexpr double kLargestUnit = 16;

  std::uint64_t words[kWords] = {};

  GPUSIM_HD void add(double term) {
    double left = term / kLargestUnit;
    GPUSIM_UNROLL
    for (int i = 0; i < kWords; ++i) {
      const double rounded = left + kRounder;
      words[i] += bits_of(rounded) - bits_of(kRounder);
      left = (left - (rounded - kRounder)) * 0x1p32;
    }
  }

  [[nodiscard]] double value() const {
    double sum = 0;
    for (int i = kWords - 1; i >= 0; --i)
      sum = sum * 0x1p-32 + static_cast<double>(static_cast<std::int64_t>(words[i]));
    return sum * kLargestUnit;
  }
};

/// Adds the short-range part of Ewald's sum over a batch. All lengths are in cells.
struct EwaldPairs {
  /// There, the pairs' share of the force has fallen to 5e-7.
  static constexpr int kCutoff = 16;
  static constexpr int kAcross = 2 * kCutoff + 1;
  static constexpr int kColumns = kAcross * kAcross;
  static constexpr int kKnotsPerSquare = 4;

  EwaldCells cells;
  const ExactForces::Target* targets;
  const double* smooth;  ///< From smooth_forces().
  WideSum* sums;         ///< By target and axis.

  /// What the waves give of a unit mass's force, over the distance: at even steps of its square.
  static std::vector<double> smooth_forces() {
    std::vector<double> knots{2 * M_2_SQRTPI / 3 / std::pow(kEwaldSplit, 3)};
    for (int knot = 1; knot < kKnotsPerSquare * kCutoff * kCutoff + 2; ++knot) {
      const double r = std::sqrt(static_cast<double>(knot) / kKnotsPerSquare), x = r / kEwaldSplit;
      knots.push_back((std::erf(x) - M_2_SQRTPI * x * std::exp(-x * x)) / (r * r * r));
    }
    return knots;
  }

  static std::int64_t tasks_per_target(DeviceKind kind) {
    return kind == DeviceKind::gpu ? 32 * kColumns : 1;
  }

  /// A GPU's warp has one column of cells about a target. A CPU's thread has them all.
  GPUSIM_HD void operator()(std::int64_t index) const {
    WideSum sum[3];
#ifdef __CUDA_ARCH__
    const auto warp = static_cast<int>(index / kWarpSize);
    const int target = warp / kColumns;
    const bool has_pairs =
        add_column(targets[target], warp % kColumns, threadIdx.x % kWarpSize, kWarpSize, sum);
    if (!__any_sync(kWholeWarp, has_pairs)) return;
#else
    const auto target = static_cast<int>(index);
    for (int column = 0; column < kColumns; ++column)
      add_column(targets[target], column, 0, 1, sum);
#endif
    GPUSIM_UNROLL
    for (int i = 0; i < 3 * WideSum::kWords; ++i) {
      std::uint64_t& total = sums[3 * target + i / WideSum::kWords].words[i % WideSum::kWords];
#ifdef __CUDA_ARCH__
      warp_add(&total, sum[i / WideSum::kWords].words[i % WideSum::kWords]);
#else
      total += sum[i / WideSum::kWords].words[i % WideSum::kWords];
#endif
    }
  }

 private:
  /// Says whether it found any source.
  GPUSIM_HD bool add_column(const ExactForces::Target& target, int column, int lane, int lanes,
                            WideSum* sum) const {
    const Double3 at = target.position;
    const int x = static_cast<int>(at.x) + column / kAcross - kCutoff;
    const int y = static_cast<int>(at.y) + column % kAcross - kCutoff;
    const auto gap = [](double from, int cell) {
      return from < cell ? cell - from : from > cell + 1 ? from - (cell + 1) : 0;
    };
    const double left =
        kCutoff * kCutoff - gap(at.x, x) * gap(at.x, x) - gap(at.y, y) * gap(at.y, y);
    if (left <= 0) return false;
    const int side = cells.side;
    const auto image = [&](int cell) { return cell < 0 ? -side : cell < side ? 0 : side; };
    const std::uint32_t* starts = cells.starts + cells.index(x - image(x), y - image(y), 0);
    if (starts[0] == starts[side]) return false;

    // The column may pass through a face of the box.
    const int last = static_cast<int>(at.z + sqrt(left));
    bool has_pairs = false;
    for (int z = static_cast<int>(floor(at.z - sqrt(left))); z <= last; z = image(z) + side) {
      const int shift = image(z);
      const Double3 from{at.x - image(x), at.y - image(y), at.z - shift};
      const std::uint32_t end = starts[last - shift < side ? last - shift + 1 : side];
      for (std::uint32_t place = starts[z - shift] + lane; place < end; place += lanes) {
        add_pair(from, target.softening_radius, cells.slot_at(place), sum);
        has_pairs = true;
      }
    }
    return has_pairs;
  }

  GPUSIM_HD void add_pair(const Double3& from, double own_radius, std::int64_t slot,
                          WideSum* sum) const {
    const ExactSources& sources = cells.sources;
    const Double3 x = cells.position(slot), d{x.x - from.x, x.y - from.y, x.z - from.z};
    const double r2 = fma(d.x, d.x, fma(d.y, d.y, d.z * d.z));
    if (r2 >= kCutoff * kCutoff) return;
    const double other_radius = sources.softening_radius(slot) * cells.cells_per_length;
    const double radius = own_radius > other_radius ? own_radius : other_radius;
    const double whole =
        sources.softening.is_plummer ? exact_pair<true>(r2, radius) : exact_pair<false>(r2, radius);

    // A parabola through three knots.
    const int knot = static_cast<int>(kKnotsPerSquare * r2);
    const double t = kKnotsPerSquare * r2 - knot, rise = smooth[knot + 1] - smooth[knot];
    const double bend = smooth[knot + 2] - smooth[knot + 1] - rise;
    const double weight =
        sources.mass(slot) * (whole - fma(t, fma((t - 1) / 2, bend, rise), smooth[knot]));
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) sum[axis].add(weight * d[axis]);
  }
};

}  // namespace gpusim
