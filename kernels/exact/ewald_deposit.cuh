#pragma once

#include <array>

#include "kernels/backend/atomics.hpp"
#include "kernels/exact/ewald_cells.cuh"
#include "kernels/exact/ewald_waves.hpp"

namespace gpusim {

/// Adds a batch's mass to the mesh. A task has one plane of the clouds of consecutive places, and
/// sums it in registers for as long as they are in one cell.
class EwaldDeposit {
 public:
  static void add(Device& device, const EwaldCells& cells, std::int64_t count,
                  const EwaldWaves& waves) {
    const EwaldDeposit deposit(cells, count, waves);
    for_each_long_task(
        device,
        device.kind() == DeviceKind::gpu ? (count + kRun - 1) / kRun * kOrder : waves.nodes(),
        deposit);
  }

  /// A GPU's threads have equal runs of places. A CPU's each own a plane of the mesh.
  GPUSIM_HD void operator()(std::int64_t index) const {
#ifdef __CUDA_ARCH__
    const std::int64_t first = index / kOrder * kRun;
    add_plane(first, min(first + kRun, count_), static_cast<int>(index % kOrder));
#else
    for (int plane = 0; plane < kOrder; ++plane) {
      const int x = static_cast<int>(index) - plane;
      if (x < 0 || x >= cells_.side) continue;
      add_plane(cells_.starts[cells_.index(x, 0, 0)], cells_.starts[cells_.index(x + 1, 0, 0)],
                plane);
    }
#endif
  }

 private:
  static constexpr int kOrder = kEwaldOrder;
  static constexpr std::int64_t kRun = 128;

  /// A heavier particle goes in pieces, so that kRounder takes each share.
  static constexpr double kHeaviest = 0x1p54;

  using Row = std::array<double, kOrder>;

  EwaldDeposit(const EwaldCells& cells, std::int64_t count, const EwaldWaves& waves)
      : cells_(cells), count_(count), nodes_(waves.nodes()), mesh_(waves.mesh().data()) {
    // The spline is the sum over k of (-1)^k (8 choose k) (t - k)^7 / 7!, where t > k.
    const auto factorial = [](int n) { return std::round(std::tgamma(n + 1)); };
    const auto choose = [&](int n, int k) {
      return factorial(n) / factorial(k) / factorial(n - k);
    };
    for (int node = 0; node < kOrder; ++node) {
      for (int power = 0; power < kOrder; ++power) {
        double sum = 0;
        for (int k = 0; k < kOrder - node; ++k) {
          sum += (k % 2 == 0 ? 1 : -1) * choose(kOrder, k) *
                 std::pow(kOrder - 0.5 - node - k, kOrder - 1 - power);
        }
        terms_[power][node] = sum * choose(kOrder - 1, power) / factorial(kOrder - 1);
      }
    }
  }

  /// Of a cloud's nodes, where the particle is `v` from the middle of its cell. Two nodes that face
  /// each other differ only in the sign of the odd powers.
  [[nodiscard]] GPUSIM_HD Row weights(double v) const {
    Row found;
    GPUSIM_UNROLL
    for (int node = 0; node < kOrder / 2; ++node) {
      double even = terms_[kOrder - 2][node], odd = terms_[kOrder - 1][node];
      GPUSIM_UNROLL
      for (int power = kOrder - 4; power >= 0; power -= 2) {
        even = fma(even, v * v, terms_[power][node]);
        odd = fma(odd, v * v, terms_[power + 1][node]);
      }
      found[node] = fma(v, odd, even);
      found[kOrder - 1 - node] = fma(-v, odd, even);
    }
    return found;
  }

  GPUSIM_HD void add_plane(std::int64_t place, std::int64_t end, int plane) const {
    if (place >= end) return;
    // A GPU holds too few of these threads to hide a load, so each is begun a particle ahead.
    const AnyView& particles = cells_.sources.particles;
    const auto slot_at = [&](std::int64_t at) { return cells_.slot_at(at < end ? at : end - 1); };
    std::int64_t slot = slot_at(place), next_slot = slot_at(place + 1);
    Vec3 stored = particles.position(slot);
    const auto position = [&] {
      return cells_.wrapped(
          particles.with_position(slot, stored, [](const auto& x) { return in_doubles(x); }));
    };
    while (place < end) {
      const Double3 first = position();
      const Int3 cell{static_cast<int>(first.x), static_cast<int>(first.y),
                      static_cast<int>(first.z)};
      const std::int64_t next_cell = cells_.starts[cells_.index(cell.x, cell.y, cell.z) + 1];
      std::uint64_t sums[kOrder][kOrder] = {};
      std::uint64_t terms = 0;
      for (; place < end && place < next_cell; ++place) {
        const Double3 x = position();
        double left = cells_.sources.mass(slot) * EwaldWaves::kUnitMass;
        slot = next_slot;
        stored = particles.position(slot);
        next_slot = slot_at(place + 2);
        double along_x = 0;
        GPUSIM_UNROLL
        for (int power = kOrder - 1; power >= 0; --power)
          along_x = fma(along_x, x.x - (cell.x + 0.5), terms_[power][plane]);
        const Row along_y = weights(x.y - (cell.y + 0.5)), along_z = weights(x.z - (cell.z + 0.5));
        for (; left > 0; left -= kHeaviest, ++terms) {
          const double mass = along_x * (left < kHeaviest ? left : kHeaviest);
          GPUSIM_UNROLL
          for (int j = 0; j < kOrder; ++j) {
#ifndef __CUDA_ARCH__
#pragma omp simd
#endif
            for (int k = 0; k < kOrder; ++k)
              sums[j][k] += bits_of(fma(mass * along_y[j], along_z[k], kRounder));
          }
        }
      }
      GPUSIM_UNROLL
      for (int j = 0; j < kOrder; ++j) {
        std::uint64_t* row = mesh_ + ((cell.x + plane) * nodes_ + cell.y + j) * nodes_ + cell.z;
        for (int k = 0; k < kOrder; ++k) {
#ifdef __CUDA_ARCH__
          atomic_add(row[k], sums[j][k] - terms * bits_of(kRounder));
#else
          row[k] += sums[j][k] - terms * bits_of(kRounder);
#endif
        }
      }
    }
  }

  EwaldCells cells_;
  std::int64_t count_;
  std::int64_t nodes_;
  std::uint64_t* mesh_;
  double terms_[kOrder][kOrder]{};  ///< Of each node's weight, by the power of v.
};

}  // namespace gpusim
