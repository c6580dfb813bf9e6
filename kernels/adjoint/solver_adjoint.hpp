#pragma once

#include <cstdint>
#include <memory>

#include "kernels/backend/fft3d.hpp"
#include "kernels/backend/fold.hpp"
#include "kernels/mesh/fused_convolution.hpp"
#include "kernels/particles/density_field.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/physics/corrected_green.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim::adjoint {

/// Takes the adjoint of the potential to that of the density. Either Green's function is its own
/// transpose, but the lattice's filter also follows the density's rms.
class SolverAdjoint {
 public:
  /// `scratch` has scratch_words(), and others may use it before a backward run.
  SolverAdjoint(const FoldScratch& fold_scratch, const Problem& problem, float* scratch);

  static std::int64_t scratch_words(const Problem& problem);

  /// Either begins a backward run. The second returns the mesh that holds `factor` times the
  /// caller's cube.
  void clear_sums();
  LinearPotential start(const float* cube, double factor);

  /// The potential's adjoint is to be added to these, in whole units. solve() clears them.
  [[nodiscard]] std::uint64_t* sums() const { return reinterpret_cast<std::uint64_t*>(scratch_); }
  [[nodiscard]] const MeshGeometry& mesh() const { return mesh_; }

  /// If so, show it each step's density before solve().
  [[nodiscard]] bool needs_density() const { return lattice_side_ > 0; }
  void see_density(const DensityField& density);

  LinearPotential solve(double unit);

 private:
  [[nodiscard]] float* field() const { return scratch_ + 2 * mesh_.words(); }
  [[nodiscard]] float* contrast() const { return scratch_ + 3 * mesh_.words(); }
  void solve_with_filter();

  const FoldScratch& fold_scratch_;
  MeshGeometry mesh_;
  int lattice_side_;  ///< 0 unless there is a filter.
  float mean_;
  float* scratch_;
  Buffer<AxisGreen> axes_;
  Convolution fused_;
  std::unique_ptr<Fft3d> fft_;  ///< Where that is empty.
};

}  // namespace gpusim::adjoint
