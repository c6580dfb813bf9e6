#pragma once

#include <algorithm>
#include <functional>

#include "kernels/backend/cufft_plan.cuh"
#include "kernels/mesh/poisson_solver.hpp"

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

std::unique_ptr<PoissonSolver> make_gpu_solver(Device& device, const DensityField& field,
                                               float mean, ColumnPass solve_columns);

}  // namespace gpusim
