#pragma once

#include "kernels/backend/cuda_graph.cuh"
#include "kernels/mesh/batched_solve.cuh"
#include "kernels/mesh/spectral_solver.cuh"

namespace gpusim {

inline constexpr int kModeThreads = 256;
inline constexpr int kPlanesPerThread = 8;

/// For the modes of some rows of every plane, which are `count` words from `first` in each.
template <class Influence>
__global__ void __launch_bounds__(kModeThreads)
    apply_to_columns(FourierMode* modes, MeshGeometry mesh, int first, int count,
                     Influence influence) {
  const int column = first + blockIdx.x * kModeThreads + threadIdx.x;
  const int y = column / (mesh.pitch / 2), z = column % (mesh.pitch / 2);
  if (column >= first + count || 2 * z > mesh.side) return;
  const auto mode_in = [&](int x) -> FourierMode& {
    return modes[std::int64_t{x} * (mesh.plane_words() / 2) + column];
  };
  const int first_x = blockIdx.y * kPlanesPerThread;
  FourierMode loaded[kPlanesPerThread];
  repeat<kPlanesPerThread>([&](int i) { loaded[i] = mode_in(min(first_x + i, mesh.side - 1)); });
  repeat<kPlanesPerThread>([&](int i) {
    const int x = first_x + i;
    if (x >= mesh.side) return;
    const float factor = influence(Int3{min(x, mesh.side - x), min(y, mesh.side - y), z});
    mode_in(x) = {factor * loaded[i].re, factor * loaded[i].im};
  });
}

/// Transforms the columns along x, multiplies each mode by influence(wave numbers), and transforms
/// them back. A slab of rows stays in the L2 cache for all three.
template <class Influence>
ColumnPass by_transforms(Device& device, const DensityField& field, const Influence& influence) {
  struct Pass {
    CufftPlan plan;
    Buffer<char> work{};
    std::optional<CudaGraph> graph{};
  };
  const MeshGeometry& mesh = field.mesh;
  const Batches slabs(device, mesh);
  const int count = slabs.planes * mesh.pitch / 2;
  const std::shared_ptr<Pass> pass(new Pass{CufftPlan(mesh, mesh.plane_words(), count)});
  const std::int64_t lane_bytes = (pass->plan.work_bytes() + 255) / 256 * 256;
  pass->work = {device, slabs.lanes * lane_bytes};
  pass->graph.emplace(slabs.lanes, [&](int lane) {
    char* work = pass->work.data() + lane * lane_bytes;
    for (int y = lane * slabs.planes; y < mesh.side; y += slabs.lanes * slabs.planes) {
      float* values = reinterpret_cast<float*>(field.words) + y * mesh.pitch;
      pass->plan.run(values, work, CUFFT_FORWARD);
      const dim3 blocks(blocks_for(count, kModeThreads), blocks_for(mesh.side, kPlanesPerThread));
      apply_to_columns<<<blocks, kModeThreads>>>(reinterpret_cast<FourierMode*>(field.words), mesh,
                                                 y * mesh.pitch / 2, count, influence);
      check_launch();
      pass->plan.run(values, work, CUFFT_INVERSE);
    }
  });
  return [pass] { pass->graph->launch(); };
}

}  // namespace gpusim
