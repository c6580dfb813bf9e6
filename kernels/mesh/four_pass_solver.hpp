#pragma once

#include "kernels/mesh/poisson_solver.hpp"
#include "kernels/particles/problem.hpp"

namespace gpusim {

/// The sweep solver's rows start on whole cache lines.
inline constexpr int kFourPassRowAlign = 32;

inline bool four_pass_solver_serves(DeviceKind kind, const Problem& problem) {
  const int side = problem.mesh.side;
  return kind == DeviceKind::gpu && problem.method == Method::periodic_mesh &&
         !problem.is_spectral() && !problem.ranks.are_several() &&
         (side == 256 || side == 512 || side == 1024);
}

/// As make_gpu_solver(), in four passes over the mesh where that takes six. It is null if the
/// mesh's side or pitch is not one of its own, or the card has too little shared memory.
std::unique_ptr<PoissonSolver> make_four_pass_solver(Device& device, const DensityField& field,
                                                     float mean);

}  // namespace gpusim
