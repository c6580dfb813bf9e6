#include "kernels/mesh/poisson_solver.hpp"

#ifdef __CUDACC__
#include <algorithm>

#include "kernels/backend/cuda_graph.cuh"
#include "kernels/backend/cufft_plan.cuh"
#include "kernels/mesh/column_kernel.cuh"
#include "kernels/mesh/gpu_solver.cuh"
#include "kernels/mesh/plane_totals.cuh"

namespace gpusim {
namespace {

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
        totals_(device, mesh_.side),
        to_modes_{record_to_modes(without_carries(field), mean), record_to_modes(field, mean)},
        to_cells_(record_slabs([&](int plane, void* work) { inverse_.run(at(plane), work); })) {}

  MeshTotal solve(bool with_carries) override {
    to_modes_[with_carries ? 1 : 0].launch();
    totals_.hand_over();
    solve_columns_();
    to_cells_.launch();
    return totals_.take();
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
    return record_slabs([&](int plane, void* work) {
      totals_.convert(field, plane, slabs_.planes, mean);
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
  PlaneTotals totals_;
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
