#pragma once

#include <algorithm>
#include <functional>

#include "kernels/backend/cuda_graph.cuh"
#include "kernels/backend/cufft_plan.cuh"
#include "kernels/mesh/plane_totals.cuh"

namespace gpusim {

/// The planes go through their passes in slabs that stay in the L2 cache, so that converting and
/// the FFT's two passes together cost one trip to memory. Several lanes of slabs run side by side,
/// and hide the gaps between the small kernels. The sizes are the best measured on an H100.
struct Batches {
  int planes;
  int lanes;

  Batches(const Device& device, const MeshGeometry& mesh) : planes(mesh.side), lanes(1) {
    const std::int64_t capacity = device.cache_bytes() * 42 / 100;
    const std::int64_t plane_bytes = mesh.plane_words() * sizeof(float);
    const bool needs_work_area = has_large_factor(mesh.side);
    if (mesh.side * plane_bytes <= capacity && !needs_work_area) return;
    lanes =
        std::min<int>(std::clamp<std::int64_t>(capacity / plane_bytes, 2, 8), 1 + mesh.side / 32);
    planes = needs_work_area ? 1 : std::max<std::int64_t>(capacity / lanes / plane_bytes, 1);
    while (mesh.side % planes != 0) --planes;
  }
};

/// Enqueues what turns the transforms of the density's planes into those of the potential's.
using ColumnPass = std::function<void()>;

/// A solve on one GPU: cuFFT transforms the planes, and a ColumnPass does the rest.
class BatchedSolve {
 public:
  BatchedSolve(Device& device, const DensityField& field, float mean, ColumnPass solve_columns)
      : solve_columns_(std::move(solve_columns)),
        mesh_(field.mesh),
        carries_(field.carries),
        values_(reinterpret_cast<float*>(field.words)),
        slabs_(device, mesh_),
        forward_(mesh_, 2, slabs_.planes, CUFFT_R2C),
        inverse_(mesh_, 2, slabs_.planes, CUFFT_C2R),
        lane_work_bytes_((std::max(forward_.work_bytes(), inverse_.work_bytes()) + 255) / 256 *
                         256),
        work_(device, slabs_.lanes * lane_work_bytes_),
        totals_(device, mesh_.side),
        to_modes_(record_to_modes(field, mean)),
        to_cells_(record_slabs([&](int plane, void* work) { inverse_.run(at(plane), work); })) {}

  MeshTotal operator()(bool with_carries) {
    if (with_carries) totals_.count_carries(carries_);
    to_modes_.launch();
    totals_.hand_over();
    solve_columns_();
    to_cells_.launch();
    return totals_.take();
  }

 private:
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
    return record_slabs([&](int plane, void* work) {
      totals_.convert(field, plane, slabs_.planes, mean);
      forward_.run(at(plane), work);
    });
  }

  ColumnPass solve_columns_;
  MeshGeometry mesh_;
  CarryTable carries_;
  float* values_;
  Batches slabs_;
  CufftPlan forward_;
  CufftPlan inverse_;
  std::int64_t lane_work_bytes_;
  Buffer<char> work_;
  PlaneTotals totals_;
  CudaGraph to_modes_;
  CudaGraph to_cells_;
};

}  // namespace gpusim
