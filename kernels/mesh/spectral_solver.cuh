#pragma once

#include <type_traits>

#include "kernels/mesh/five_pass_sides.hpp"
#include "kernels/mesh/mode_gains.hpp"
#include "kernels/mesh/whole_transform.cuh"

#ifdef __CUDACC__
#include "kernels/mesh/five_passes.cuh"
#endif

namespace gpusim {

/// A solver that multiplies the density's modes by an influence function. Transform is
/// WholeTransform or FivePasses.
template <class Transform>
class SpectralSolver : public PoissonSolver {
 public:
  SpectralSolver(Device& device, const DensityField& field, const Problem& problem)
      : transform_(device, field, problem), gains_(device, problem) {}

  [[nodiscard]] const ModeGains* gains() const final { return &gains_; }

  [[nodiscard]] const char* name(DeviceKind kind) const final {
    return std::is_same_v<Transform, WholeTransform> ? PoissonSolver::name(kind) : "fused";
  }

 protected:
  template <class Influence>
  MeshTotal inverse(const Influence& influence) {
    return transform_.inverse(gains_.times(influence));
  }

  Transform transform_;

 private:
  ModeGains gains_;
};

inline bool five_passes_serve(DeviceKind kind, const Problem& problem) {
  return kind == DeviceKind::gpu && !problem.ranks.are_several() &&
         is_five_pass_side(problem.mesh.side);
}

#ifdef __CUDACC__
/// A SolverKind::make for Solver<FivePasses<side>>.
template <template <class> class Solver, std::size_t Index = 0>
std::unique_ptr<PoissonSolver> make_five_pass(Device& device, const DensityField& field,
                                              const Problem& problem) {
  if constexpr (Index < kFivePassSides.size()) {
    constexpr int kSide = kFivePassSides[Index];
    return FivePasses<kSide>::fits(field.mesh)
               ? construct_solver<Solver<FivePasses<kSide>>>(device, field, problem)
               : make_five_pass<Solver, Index + 1>(device, field, problem);
  } else {
    return nullptr;
  }
}
#endif

}  // namespace gpusim
