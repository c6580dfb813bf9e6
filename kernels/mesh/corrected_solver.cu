#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/mesh/node_potentials.hpp"
#include "kernels/mesh/spectral_solver.cuh"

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

template <class Transform>
class CorrectedSolver final : public SpectralSolver<Transform> {
 public:
  CorrectedSolver(Device& device, const DensityField& field, const Problem& problem)
      : SpectralSolver<Transform>(device, field, problem),
        lattice_side_(filtered_side(problem)),
        total_fixed_mass_(static_cast<double>(problem.total_fixed_mass)),
        influence_(device, problem) {}

  MeshTotal solve(bool with_carries) override {
    this->transform_.forward(with_carries);
    if (lattice_side_ > 0)
      influence_.set_filter(lattice_filter(lattice_side_ / 2.0, lattice_sigma()));
    return this->inverse(influence_.green());
  }

  NodePotentials node_potentials() override { return influence_.node_potentials(); }

 private:
  /// The rms density contrast in the modes that the lattice has.
  [[nodiscard]] double lattice_sigma() const {
    const double one = 0x1p30 / std::pow(lattice_side_, 1.5);  // No mode's contrast is above it.
    const std::uint64_t power = this->transform_.power_below(
        (lattice_side_ + 1) / 2, static_cast<float>(one / total_fixed_mass_));
    return std::sqrt(static_cast<double>(power)) / one;
  }

  int lattice_side_;
  double total_fixed_mass_;
  CorrectedInfluence influence_;
};

bool is_corrected_force(DeviceKind /*kind*/, const Problem& problem) {
  return problem.method == Method::periodic_mesh && problem.is_spectral();
}

const SolverRegistration corrected_solver_registration(
    {.name = "corrected",
     .serves = is_corrected_force,
     .row_align = WholeTransform::row_align,
     .bytes = WholeTransform::bytes_for,
     .make = construct_solver<CorrectedSolver<WholeTransform>>});

const SolverRegistration corrected_five_pass_registration(
    {.name = "corrected in five passes",
     .turn = 40,
     .serves =
         [](DeviceKind kind, const Problem& problem) {
           return is_corrected_force(kind, problem) && five_passes_serve(kind, problem);
         },
     .row_align = on_cache_lines,
     .make = GPUSIM_GPU_SOLVER(make_five_pass<CorrectedSolver>)});

}  // namespace
}  // namespace gpusim
