#include "kernels/solver/poisson_solver.hpp"

#ifdef __CUDACC__
#include <algorithm>

#include "kernels/backend/cuda_graph.cuh"
#include "kernels/backend/cufft_plan.cuh"
#include "kernels/solver/column_kernel.cuh"
#include "kernels/solver/gpu_solver.cuh"

namespace gpusim {
namespace {

constexpr int kConvertThreads = 256;
constexpr int kPairsPerThread = 8;

/// Turns planes of the density into floats, and sums them. Block (i, x) has a part of plane x.
template <bool kSurface>
__global__ void __launch_bounds__(kConvertThreads)
    convert_planes(DensityField field, int first_plane, float mean, MeshTotal* total) {
  const MeshGeometry& mesh = field.mesh;
  const int x = first_plane + blockIdx.y;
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

  MeshTotal sum;
#pragma unroll
  for (int i = 0; i < kPairsPerThread; ++i) {
    if (y[i] >= mesh.side) continue;
    float2 excess{mass_excess(low[i].x, mean), mass_excess(low[i].y, mean)};
    sum.low_words += std::uint64_t{low[i].x} + low[i].y;
    if (field.carries.entries != nullptr) {
      const std::uint64_t high[] = {field.high_word(x, y[i], z[i]),
                                    field.high_word(x, y[i], z[i] + 1)};
      excess = {with_carries(excess.x, high[0]), with_carries(excess.y, high[1])};
      sum.carries += high[0] + high[1];
    }
    plane[(y[i] * mesh.pitch + z[i]) / 2] = {as_word(excess.x), as_word(excess.y)};
  }
  // Each plane has its own total, so that the atomics do not queue up at one address.
  warp_add(&total[x].low_words, sum.low_words);
  if (field.carries.entries != nullptr) warp_add(&total[x].carries, sum.carries);
}

/// Moves the planes' totals to the host, and clears them for the next solve.
__global__ void hand_over(MeshTotal* totals, int planes, MeshTotal* host_totals) {
  for (int x = threadIdx.x; x < planes; x += blockDim.x) {
    host_totals[x] = totals[x];
    totals[x] = {};
  }
}

class GpuSolver final : public PoissonSolver {
 public:
  GpuSolver(Device& device, const DensityField& field, float mean, ColumnPass solve_columns)
      : solve_columns_(std::move(solve_columns)),
        mesh_(field.mesh),
        values_(reinterpret_cast<float*>(field.words)),
        slabs_(device, mesh_),
        forward_(mesh_, 2, slabs_.planes, CUFFT_R2C),
        inverse_(mesh_, 2, slabs_.planes, CUFFT_C2R),
        lane_work_bytes_((std::max(forward_.work_bytes(), inverse_.work_bytes()) + 255) / 256 *
                         256),
        work_(device, slabs_.lanes * lane_work_bytes_),
        totals_(device, std::vector<MeshTotal>(mesh_.side)),
        host_totals_(device, mesh_.side, MemorySpace::staging),
        totals_known_(device.make_event()),
        to_modes_{record_to_modes(without_carries(field), mean), record_to_modes(field, mean)},
        to_cells_(record_slabs([&](int plane, void* work) { inverse_.run(at(plane), work); })) {
    prepare_kernel(hand_over);
  }

  MeshTotal solve(bool with_carries) override {
    to_modes_[with_carries ? 1 : 0].launch();
    hand_over<<<1, 256>>>(totals_.data(), mesh_.side, host_totals_.data());
    check_launch();
    totals_known_->record();
    solve_columns_();
    to_cells_.launch();

    totals_known_->wait();
    MeshTotal total;
    for (int x = 0; x < mesh_.side; ++x) {
      total.low_words += host_totals_.data()[x].low_words;
      total.carries += host_totals_.data()[x].carries;
    }
    return total;
  }

 private:
  static DensityField without_carries(DensityField field) {
    field.carries = {};
    return field;
  }

  [[nodiscard]] float* at(int plane) const { return values_ + mesh_.index(plane, 0, 0); }

  /// Records enqueue(first plane, work area) for each slab.
  template <class Enqueue>
  CudaGraph record_slabs(Enqueue enqueue) const {
    return CudaGraph(slabs_.lanes, [&](int lane) {
      for (int plane = lane * slabs_.planes; plane < mesh_.side;
           plane += slabs_.lanes * slabs_.planes) {
        enqueue(plane, work_.data() + lane * lane_work_bytes_);
      }
    });
  }

  CudaGraph record_to_modes(const DensityField& field, float mean) const {
    const dim3 blocks(blocks_for(mesh_.side * mesh_.side / 2, kPairsPerThread * kConvertThreads),
                      slabs_.planes);
    const auto convert = field.surface != 0 ? convert_planes<true> : convert_planes<false>;
    return record_slabs([&](int plane, void* work) {
      convert<<<blocks, kConvertThreads>>>(field, plane, mean, totals_.data());
      check_launch();
      forward_.run(at(plane), work);
    });
  }

  ColumnPass solve_columns_;
  MeshGeometry mesh_;
  float* values_;
  Batches slabs_;
  CufftPlan forward_;
  CufftPlan inverse_;
  std::int64_t lane_work_bytes_;
  Buffer<char> work_;
  Buffer<MeshTotal> totals_;
  Buffer<MeshTotal> host_totals_;
  std::unique_ptr<Event> totals_known_;
  CudaGraph to_modes_[2];  ///< Without and with carries.
  CudaGraph to_cells_;
};

/// The plain force's, by the recurrences of poisson.hpp.
ColumnPass by_recurrences(Device& device, const DensityField& field) {
  const MeshGeometry mesh = field.mesh;
  dim3 threads{128, blocks_for(mesh.side, kSegmentLength)};
  while (threads.x > 8 && threads.x * threads.y > 512) threads.x /= 2;
  const int shared_bytes = std::max<int>(2 * threads.x * threads.y, mesh.side) * sizeof(float);
  prepare_kernel(solve_columns, shared_bytes);
  return [=, values = reinterpret_cast<float*>(field.words),
          eigenvalues = std::make_shared<Buffer<float>>(device, laplacian_eigenvalues(mesh.side))] {
    solve_columns<<<1 + blocks_for(mesh.plane_words(), threads.x), threads, shared_bytes>>>(
        values, mesh, eigenvalues->data());
    check_launch();
  };
}

}  // namespace

std::unique_ptr<PoissonSolver> make_gpu_solver(Device& device, const DensityField& field,
                                               float mean, ColumnPass solve_columns) {
  return std::make_unique<GpuSolver>(device, field, mean, std::move(solve_columns));
}

std::unique_ptr<PoissonSolver> make_gpu_solver(Device& device, const DensityField& field,
                                               float mean) {
  return make_gpu_solver(device, field, mean, by_recurrences(device, field));
}

}  // namespace gpusim

#else

std::unique_ptr<gpusim::PoissonSolver> gpusim::make_gpu_solver(Device& /*device*/,
                                                               const DensityField& /*field*/,
                                                               float /*mean*/) {
  throw NoGpu("this build has no CUDA");
}

#endif
