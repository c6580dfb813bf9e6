#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/mesh/node_potentials.hpp"
#include "kernels/mesh/spectral_solver.cuh"

#ifdef __CUDACC__
#include "kernels/mesh/spectral_columns.cuh"
#endif

// The periodic mesh's solvers under gravity.green = "corrected": see physics/corrected_green.hpp.
// With neutrinos they serve the plain force too. Their potential has the plain solvers' units.

namespace gpusim {
namespace {

/// Apart from its images, a point mass's potential is the same on any mesh that is wide enough.
constexpr int kWideMesh = 64;

/// The lattice's, if the mesh is finer; else 0.
int filtered_side(const Problem& problem) {
  return problem.is_corrected && problem.lattice_side < problem.mesh.side ? problem.lattice_side
                                                                          : 0;
}

/// An order of 0 stands for the plain force.
std::vector<AxisGreen> axis_table(int side, int order) {
  std::vector<AxisGreen> table;
  for (int n = 0; n <= side / 2; ++n) {
    table.push_back(order > 0 ? axis_green(2 * M_PI * n / side, order)
                              : AxisGreen{1, laplacian_eigenvalue(n, side)});
  }
  return table;
}

/// The power of a mode below the lattice's Nyquist frequency, in whole numbers, whose sum has no
/// order. The modes of one kz and ky that are below it along z come side by side.
struct LatticePower {
  MeshGeometry own;
  int nyquist;
  float scale;
  const FourierMode* modes;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t item) const {
    const std::int64_t index = item / nyquist * (own.pitch / 2) + item % nyquist;
    const Int3 n = wave_numbers(index, own);
    const int squared = n.x * n.x + n.y * n.y + n.z * n.z;
    if (squared == 0 || squared >= nyquist * nyquist) return {};
    const float re = scale * modes[index].re;
    const float im = scale * modes[index].im;
    return {static_cast<std::uint64_t>(llrintf(fmaf(re, re, im * im) * (n.z > 0 ? 2 : 1)))};
  }
};

/// The influence function, and the node potentials that go with it.
class CorrectedInfluence {
 public:
  CorrectedInfluence(Device& device, const Problem& problem)
      : side_(problem.mesh.side),
        order_(problem.is_corrected ? problem.order : 0),
        axes_(device, axis_table(side_, order_)) {}

  void set_filter(const LatticeFilter& filter) {
    if (filter != std::exchange(filter_, filter)) own_.reset();
  }

  [[nodiscard]] CorrectedGreen green() const { return green(axes_.data(), side_); }

  NodePotentials node_potentials() {
    const int wide = 2 * static_cast<int>(4 * side_ * std::sqrt(filter_.per_cut_area));
    const int side = std::min(side_, std::max(kWideMesh, wide));
    if (!own_) own_ = spectral_node_potentials(side, green(axis_table(side, order_).data(), side));
    return *own_;
  }

 private:
  [[nodiscard]] CorrectedGreen green(const AxisGreen* axes, int side) const {
    const auto shrink = static_cast<float>(std::pow(static_cast<double>(side_) / side, 2));
    return {axes,
            {shrink * filter_.per_cut_area, shrink * filter_.per_knee_area},
            static_cast<float>(std::pow(side, -3))};
  }

  int side_;
  int order_;
  Buffer<AxisGreen> axes_;
  LatticeFilter filter_;
  std::optional<NodePotentials> own_;
};

class CorrectedSolver final : public SpectralSolver {
 public:
  CorrectedSolver(Device& device, const DensityField& field, const Problem& problem)
      : SpectralSolver(device, field, problem),
        lattice_side_(filtered_side(problem)),
        total_fixed_mass_(static_cast<double>(problem.total_fixed_mass)),
        influence_(device, problem) {}

  static bool serves(DeviceKind /*kind*/, const Problem& problem) {
    return problem.method == Method::periodic_mesh && problem.is_spectral();
  }

  /// Without a filter it keeps the rows of CorrectedInBatches, which it stands in for.
  static int row_align(DeviceKind kind, const Problem& problem) {
    return filtered_side(problem) > 0 ? SpectralSolver::row_align(kind, problem)
                                      : MeshGeometry::kRowAlign;
  }

  NodePotentials node_potentials() override { return influence_.node_potentials(); }

 private:
  void solve_modes() override {
    if (lattice_side_ > 0)
      influence_.set_filter(lattice_filter(lattice_side_ / 2.0, lattice_sigma()));
    apply(influence_.green());
  }

  /// The rms density contrast in the modes that the lattice has.
  [[nodiscard]] double lattice_sigma() const {
    const double one = 0x1p30 / std::pow(lattice_side_, 1.5);  // No mode's contrast is above it.
    const int nyquist = (lattice_side_ + 1) / 2;
    const auto [power] = fold_words<Fold::sum>(
        fold_scratch_, std::int64_t{own_.planes} * own_.side * nyquist,
        LatticePower{own_, nyquist, static_cast<float>(one / total_fixed_mass_), modes()});
    return std::sqrt(static_cast<double>(power)) / one;
  }

  int lattice_side_;
  double total_fixed_mass_;
  CorrectedInfluence influence_;
};

const SolverRegistration corrected_solver_registration({.name = "corrected",
                                                        .serves = CorrectedSolver::serves,
                                                        .row_align = CorrectedSolver::row_align,
                                                        .bytes = CorrectedSolver::bytes_for,
                                                        .make = construct_solver<CorrectedSolver>});

#ifdef __CUDACC__
/// Without a filter, no mode depends on another. So one GPU makes three trips to memory, not eight.
class CorrectedInBatches final : public PoissonSolver {
 public:
  CorrectedInBatches(Device& device, const DensityField& field, const Problem& problem)
      : influence_(device, problem),
        gains_(device, problem),
        solve_(device, field, problem.mean_fixed_mass_per_cell(),
               by_transforms(device, field, gains_.times(influence_.green()))) {}

  /// Null for a mesh that fits the cache whole, or whose batches would need work areas.
  static std::unique_ptr<PoissonSolver> make(Device& device, const DensityField& field,
                                             const Problem& problem) {
    if (has_large_factor(problem.mesh.side) || Batches(device, problem.mesh).lanes == 1) return {};
    return construct_solver<CorrectedInBatches>(device, field, problem);
  }

  MeshTotal solve(bool with_carries) override { return solve_(with_carries); }
  NodePotentials node_potentials() override { return influence_.node_potentials(); }
  [[nodiscard]] const ModeGains* gains() const override { return &gains_; }

 private:
  CorrectedInfluence influence_;
  ModeGains gains_;
  BatchedSolve solve_;
};
#endif

bool batches_serve(DeviceKind kind, const Problem& problem) {
  return CorrectedSolver::serves(kind, problem) && kind == DeviceKind::gpu &&
         !problem.ranks.are_several() && filtered_side(problem) == 0;
}

const SolverRegistration corrected_in_batches_registration(
    {.name = "corrected in batches",
     .turn = 40,
     .serves = batches_serve,
     .make = GPUSIM_GPU_SOLVER(CorrectedInBatches::make)});

}  // namespace
}  // namespace gpusim
