#ifdef __CUDACC__
#include "kernels/backend/for_each.cuh"
#include "kernels/mesh/plane_totals.cuh"
#include "kernels/physics/poisson.hpp"

namespace gpusim {
namespace {

constexpr int kConvertThreads = 256;
constexpr int kPairsPerThread = 8;

/// Turns planes of the density into floats, and sums them. Block (i, x) has a part of plane x.
template <bool kSurface>
__global__ void __launch_bounds__(kConvertThreads)
    convert_planes(DensityField field, int first_plane, float mean, bool only_with_carries,
                   MeshTotal* total) {
  const MeshGeometry& mesh = field.mesh;
  const int x = first_plane + blockIdx.y;
  const bool has_carries = total[x].carries != 0;
  if (only_with_carries && !has_carries) return;
  const int pairs_per_row = mesh.side / 2;
  const int first = blockIdx.x * kPairsPerThread * kConvertThreads + threadIdx.x;
  uint2* plane = reinterpret_cast<uint2*>(field.words + mesh.index(x, 0, 0));

  uint2 low[kPairsPerThread];
  int y[kPairsPerThread];
  int z[kPairsPerThread];
#pragma unroll
  for (int i = 0; i < kPairsPerThread; ++i) {
    const int pair = first + i * kConvertThreads;
    y[i] = __umulhi(pair, 0xffffffffU / pairs_per_row);
    y[i] += pair - y[i] * pairs_per_row >= pairs_per_row ? 1 : 0;
    z[i] = 2 * (pair - y[i] * pairs_per_row);
    if (y[i] >= mesh.side) continue;
    low[i] = kSurface ? uint2{field.low_word(x, y[i], z[i]), field.low_word(x, y[i], z[i] + 1)}
                      : plane[(y[i] * mesh.pitch + z[i]) / 2];
  }

  std::uint64_t sum = 0;
#pragma unroll
  for (int i = 0; i < kPairsPerThread; ++i) {
    if (y[i] >= mesh.side) continue;
    float2 excess{mass_excess(low[i].x, mean), mass_excess(low[i].y, mean)};
    sum += std::uint64_t{low[i].x} + low[i].y;
    if (has_carries) {
      excess = {with_carries(excess.x, field.high_word(x, y[i], z[i])),
                with_carries(excess.y, field.high_word(x, y[i], z[i] + 1))};
    }
    plane[(y[i] * mesh.pitch + z[i]) / 2] = {as_word(excess.x), as_word(excess.y)};
  }
  // Each plane has its own total, so that the atomics do not queue up at one address.
  warp_add(&total[x].low_words, sum);
}

struct CountCarries {
  const CarryTable::Entry* entries;
  MeshTotal* totals;

  GPUSIM_HD void operator()(std::int64_t i) const {
    if (entries[i].key != 0) atomic_add(totals[entries[i].x()].carries, entries[i].carries);
  }
};

/// Moves the planes' totals to the host, and clears them for the next solve.
__global__ void move_totals(MeshTotal* totals, int planes, MeshTotal* host_totals) {
  for (int x = threadIdx.x; x < planes; x += blockDim.x) {
    host_totals[x] = totals[x];
    totals[x] = {};
  }
}

}  // namespace

PlaneTotals::PlaneTotals(Device& device, int planes)
    : device_(&device),
      totals_(device, std::vector<MeshTotal>(planes)),
      host_totals_(device, planes, MemorySpace::staging),
      known_(device.make_event()) {
  prepare_kernel(move_totals);
}

void PlaneTotals::count_carries(const CarryTable& carries) const {
  for_each(*device_, std::int64_t{carries.mask} + 1, CountCarries{carries.entries, totals_.data()});
}

CellConversion PlaneTotals::begin_conversion(const DensityField& field, float mean,
                                             bool with_carries) const {
  const bool is_linear = field.surface == 0;
  if (with_carries) count_carries(field.carries);
  if (with_carries || !is_linear) convert(field, 0, field.mesh.side, mean, is_linear);
  return {is_linear ? totals_.data() : nullptr, mean};
}

void PlaneTotals::convert(const DensityField& field, int first_plane, int planes, float mean,
                          bool only_with_carries) const {
  const int side = field.mesh.side;
  const dim3 blocks(blocks_for(side * side / 2, kPairsPerThread * kConvertThreads), planes);
  const auto kernel = field.surface != 0 ? convert_planes<true> : convert_planes<false>;
  kernel<<<blocks, kConvertThreads>>>(field, first_plane, mean, only_with_carries, totals_.data());
  check_launch();
}

void PlaneTotals::hand_over() {
  move_totals<<<1, 256>>>(totals_.data(), static_cast<int>(totals_.size()), host_totals_.data());
  check_launch();
  known_->record();
}

MeshTotal PlaneTotals::take() {
  known_->wait();
  MeshTotal total;
  for (int x = 0; x < host_totals_.size(); ++x) {
    total.low_words += host_totals_.data()[x].low_words;
    total.carries += host_totals_.data()[x].carries;
  }
  return total;
}

}  // namespace gpusim
#endif
