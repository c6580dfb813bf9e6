#pragma once

#include <array>

#include "kernels/backend/atomics.hpp"
#include "kernels/exact/ewald_cells.cuh"
#include "kernels/exact/ewald_waves.hpp"

namespace gpusim {

#ifdef __CUDACC__
template <class Deposit>
__global__ void __launch_bounds__(Deposit::kThreads)
    deposit_ewald_runs(const __grid_constant__ Deposit deposit) {
  deposit.add_run();
}
#endif

/// Adds a batch's mass to the mesh. The clouds of consecutive places are summed in registers for as
/// long as they are in one cell.
class EwaldDeposit {
 public:
  static constexpr int kThreads = 128;

  static void add([[maybe_unused]] Device& device, const EwaldCells& cells, std::int64_t count,
                  const EwaldWaves& waves) {
    const EwaldDeposit deposit(cells, count, waves);
#ifdef __CUDACC__
    if (device.kind() == DeviceKind::gpu) {
      deposit_ewald_runs<<<blocks_for(count, kThreads / kWarpSize * kRun), kThreads>>>(deposit);
      return check_launch();
    }
#endif
#pragma omp parallel for schedule(dynamic)
    for (int own = 0; own < waves.nodes(); ++own) {
      for (int plane = 0; plane < kOrder; ++plane) {
        const int x = own - plane;
        if (x < 0 || x >= cells.side) continue;
        deposit.add_plane(cells.starts[cells.index(x, 0, 0)],
                          cells.starts[cells.index(x + 1, 0, 0)], plane);
      }
    }
  }

#ifdef __CUDACC__
  /// A warp has kRun places. Each lane finds the weights of one particle, and then sums 16 of the
  /// nodes for them all.
  __device__ __forceinline__ void add_run() const {
    // Along x, y and z. The last pair spreads the lanes over the banks.
    __shared__ double2 staged[kThreads][3 * kOrder / 2 + 1];
    const int lane = threadIdx.x % kWarpSize, first_thread = threadIdx.x - lane;
    const std::int64_t first =
        (std::int64_t{blockIdx.x} * kThreads + first_thread) / kWarpSize * kRun;
    const std::int64_t end = min(first + kRun, count_);
    LaneSums sums(lane);
    for (std::int64_t place = first; place < end; place += kWarpSize) {
      __syncwarp();
      const Staged own = stage(min(place + lane, end - 1), place + lane < end, staged[threadIdx.x]);
      __syncwarp();
      const unsigned heavy = __ballot_sync(kWholeWarp, own.pieces > 0);
      const int before = __shfl_up_sync(kWholeWarp, own.node, 1);
      const bool is_first =
          lane > 0 ? own.node != before : own.node != sums.of.node || sums.of.pieces > 0;
      const unsigned starts = __ballot_sync(kWholeWarp, is_first) | heavy | heavy << 1U;
      for (int from = 0, to = 0; from < kWarpSize; from = to) {
        if ((starts >> from & 1U) != 0) {
          sums.move_to(mesh_, nodes_);
          sums.of = {__shfl_sync(kWholeWarp, own.node, from),
                     __shfl_sync(kWholeWarp, own.pieces, from)};
        }
        const unsigned later = starts >> from >> 1U;
        to = later == 0 ? kWarpSize : from + __ffs(later);
#pragma unroll 4
        for (int particle = from; particle < to; ++particle)
          sums.add(staged[first_thread + particle]);
      }
    }
    sums.move_to(mesh_, nodes_);
  }
#endif

 private:
  static constexpr int kOrder = kEwaldOrder;
  static constexpr int kRun = 1024;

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

#ifdef __CUDACC__
  struct Staged {
    int node = -1;   ///< The first of its cloud.
    int pieces = 0;  ///< None if a whole run of its like can be summed at once.
  };

  __device__ __forceinline__ Staged stage(std::int64_t place, bool counts, double2* to) const {
    const std::int64_t slot = cells_.slot_at(place);
    const Double3 x = cells_.position(slot);
    const Int3 cell{static_cast<int>(x.x), static_cast<int>(x.y), static_cast<int>(x.z)};
    double mass = counts ? cells_.sources.mass(slot) * EwaldWaves::kUnitMass : 0;
    const int pieces = mass > kHeaviest / kRun ? static_cast<int>(mass / kHeaviest) + 1 : 0;
    if (pieces > 1) mass /= pieces;
    const Row along_x = weights(x.x - (cell.x + 0.5)), along_y = weights(x.y - (cell.y + 0.5));
    const Row along_z = weights(x.z - (cell.z + 0.5));
    const auto odd = [](double w) { return __longlong_as_double(__double_as_longlong(w) | 1); };
#pragma unroll
    for (int i = 0; i < kOrder / 2; ++i) {
      to[i] = {mass * along_x[2 * i], mass * along_x[2 * i + 1]};
      to[kOrder / 2 + i] = {odd(along_y[2 * i]), odd(along_y[2 * i + 1])};
      to[kOrder + i] = {along_z[i], along_z[i + kOrder / 2]};
    }
    return {(cell.x * nodes_ + cell.y) * nodes_ + cell.z, pieces};
  }

  /// Of 2 x 4 x 2 nodes. They start at kRounder, so each multiply-add rounds its own term to a
  /// whole number. The weight along y has an odd last bit, so no term is a tie, which would be
  /// rounded by the sum before it.
  struct LaneSums {
    Staged of;
    int x, y, z;  ///< The first of its pairs of weights.
    double values[16];

    __device__ explicit LaneSums(int lane) : x(lane / 8), y(lane / 4 % 2 * 2), z(lane % 4) {
#pragma unroll
      for (int i = 0; i < 16; ++i) values[i] = kRounder;
    }

    __device__ __forceinline__ void add(const double2* weights) {
      const double2 a = weights[x], c = weights[kOrder + z];
      const double2 b[2] = {weights[kOrder / 2 + y], weights[kOrder / 2 + y + 1]};
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        values[i] = fma((i & 8 ? a.y : a.x) * (i & 1 ? c.y : c.x),
                        i & 2 ? b[i >> 2 & 1].y : b[i >> 2 & 1].x, values[i]);
      }
    }

    __device__ __forceinline__ void move_to(std::uint64_t* mesh, int nodes) {
      if (of.node < 0) return;
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int row = (2 * x + i / 8) * nodes + 2 * y + i / 2 % 4;
        atomic_add(mesh[of.node + row * nodes + z + i % 2 * kOrder / 2],
                   (bits_of(values[i]) - bits_of(kRounder)) * max(of.pieces, 1));
        values[i] = kRounder;
      }
    }
  };
#endif

  /// On the CPU: one plane of the clouds of some whole cells.
  void add_plane(std::int64_t place, std::int64_t end, int plane) const {
    while (place < end) {
      const Double3 first = cells_.position(cells_.slot_at(place));
      const Int3 cell{static_cast<int>(first.x), static_cast<int>(first.y),
                      static_cast<int>(first.z)};
      const std::int64_t next_cell = cells_.starts[cells_.index(cell.x, cell.y, cell.z) + 1];
      std::uint64_t sums[kOrder][kOrder] = {};
      std::uint64_t terms = 0;
      for (; place < next_cell; ++place) {
        const std::int64_t slot = cells_.slot_at(place);
        const Double3 x = cells_.position(slot);
        double along_x = 0;
        GPUSIM_UNROLL
        for (int power = kOrder - 1; power >= 0; --power)
          along_x = fma(along_x, x.x - (cell.x + 0.5), terms_[power][plane]);
        const Row along_y = weights(x.y - (cell.y + 0.5)), along_z = weights(x.z - (cell.z + 0.5));
        double left = cells_.sources.mass(slot) * EwaldWaves::kUnitMass;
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
      for (int j = 0; j < kOrder; ++j) {
        std::uint64_t* row = mesh_ + ((cell.x + plane) * nodes_ + cell.y + j) * nodes_ + cell.z;
        for (int k = 0; k < kOrder; ++k) row[k] += sums[j][k] - terms * bits_of(kRounder);
      }
    }
  }

  EwaldCells cells_;
  std::int64_t count_;
  int nodes_;
  std::uint64_t* mesh_;
  double terms_[kOrder][kOrder]{};  ///< Of each node's weight, by the power of v.
};

}  // namespace gpusim
