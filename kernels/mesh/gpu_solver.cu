#include "kernels/mesh/plain_solver.hpp"

#ifdef __CUDACC__
#include "kernels/mesh/batched_solve.cuh"
#include "kernels/mesh/column_kernel.cuh"
#endif

namespace gpusim {
namespace {

#ifdef __CUDACC__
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

class GpuSolver final : public PlainSolver {
 public:
  GpuSolver(Device& device, const DensityField& field, const Problem& problem)
      : PlainSolver(problem),
        solve_(device, field, problem.mean_fixed_mass_per_cell(), by_recurrences(device, field)) {}

  MeshTotal solve(bool with_carries) override { return solve_(with_carries); }

 private:
  BatchedSolve solve_;
};
#endif

const SolverRegistration gpu_solver_registration(
    {.name = "plain by cuFFT",
     .serves = is_plain_on_one<DeviceKind::gpu>,
     .make = GPUSIM_GPU_SOLVER(construct_solver<GpuSolver>)});

}  // namespace
}  // namespace gpusim
