#include <cmath>
#include <vector>

#include "kernels/mesh/spectral_solver.cuh"

// TreePM's solver. It leaves the potential of the mesh's share of the force, in the pair force's
// units, with the smoothing of the deposit and of the gather undone.

namespace gpusim {
namespace {

/// The transform of mesh_share's ball at x = k cutoff: 11!! j5(x) / x^5.
double ball_transform(double x) {
  const double x2 = x * x;
  if (x < 1) return 1 - x2 / 26 * (1 - x2 / 60 * (1 - x2 / 102 * (1 - x2 / 152)));
  return 10395 *
         ((945 + x2 * (15 * x2 - 420)) * std::sin(x) - x * (945 + x2 * (x2 - 105)) * std::cos(x)) /
         std::pow(x, 11);
}

int largest_square(const MeshGeometry& mesh) { return 3 * (mesh.side / 2) * (mesh.side / 2); }

/// The potential of a mode of one unit of fixed-point mass, times its wave number squared.
double potential_unit(const Problem& problem) {
  const double box = problem.mesh.box;
  return -4 * M_PI * problem.pair_mass_per_unit() / (box * box * box);
}

/// By the squared wave vector, in fundamentals.
std::vector<float> radial_factors(const Problem& problem) {
  const double box = problem.mesh.box;
  const double unit = potential_unit(problem);
  std::vector<float> factors(largest_square(problem.mesh) + 1);
#pragma omp parallel for if (factors.size() > 4096)
  for (std::size_t squared = 1; squared < factors.size(); ++squared) {
    const double k = 2 * M_PI / box * std::sqrt(static_cast<double>(squared));
    factors[squared] = static_cast<float>(unit * ball_transform(k * problem.cutoff) / (k * k));
  }
  return factors;
}

/// By the wave number along one axis: W^2 over the square of its sum over all aliases, which makes
/// the force's error least (Hockney and Eastwood) where the ball has no power past Nyquist's.
std::vector<float> axis_factors(const Problem& problem) {
  std::vector<float> factors(problem.mesh.side / 2 + 1, 1);
  for (std::size_t n = 1; n < factors.size(); ++n) {
    const double k = 2 * M_PI * static_cast<double>(n) / problem.mesh.side;
    factors[n] = static_cast<float>(
        std::pow(assignment_window(k, problem.order) / aliased_window(k, problem.order), 2));
  }
  return factors;
}

struct SplitInfluence {
  const float* radial;
  const float* axial;

  GPUSIM_HD float operator()(const Int3& n) const {
    return radial[n.x * n.x + n.y * n.y + n.z * n.z] * axial[n.x] * axial[n.y] * axial[n.z];
  }
};

/// For the whole force. An axis's Laplacian is k times the gather's gradient, which makes the force
/// along k exact. It is held above 0 near the Nyquist frequency, where that gradient vanishes.
std::vector<AxisGreen> whole_axes(const Problem& problem) {
  std::vector<AxisGreen> axes(problem.mesh.side / 2 + 1, {1, 0});
  for (std::size_t n = 1; n < axes.size(); ++n) {
    const double k = 2 * M_PI * static_cast<double>(n) / problem.mesh.side;
    const double gradient = 2 * (4.0 / 5 * std::sin(k) - std::sin(2 * k) / 5 +
                                 4.0 / 105 * std::sin(3 * k) - std::sin(4 * k) / 280);
    axes[n] = {axis_green(k, problem.order).sharpening,
               static_cast<float>(k * std::max(gradient, k / 2))};
  }
  return axes;
}

template <class Transform>
class SplitSolver final : public SpectralSolver<Transform> {
 public:
  SplitSolver(Device& device, const DensityField& field, const Problem& problem)
      : SpectralSolver<Transform>(device, field, problem),
        radial_(device, radial_factors(problem)),
        axial_(device, axis_factors(problem)),
        whole_axes_(device, whole_axes(problem)),
        whole_scale_(static_cast<float>(-potential_unit(problem) /
                                        std::pow(problem.mesh.cells_per_length, 2))) {}

  MeshTotal solve(bool with_carries) override {
    this->transform_.forward(with_carries);
    return filter_ ? this->inverse(CorrectedGreen{whole_axes_.data(), *filter_, whole_scale_})
                   : this->inverse(SplitInfluence{radial_.data(), axial_.data()});
  }

  void set_filter(const std::optional<LatticeFilter>& filter) override { filter_ = filter; }

 private:
  Buffer<float> radial_;
  Buffer<float> axial_;
  Buffer<AxisGreen> whole_axes_;
  float whole_scale_;
  std::optional<LatticeFilter> filter_;
};

std::uint64_t split_solver_bytes(const Problem& problem) {
  return WholeTransform::bytes_for(problem) +
         (largest_square(problem.mesh) + 2 * problem.mesh.side) * sizeof(float);
}

const SolverRegistration split_solver_registration(
    {.name = "split",
     .serves = [](DeviceKind /*kind*/,
                  const Problem& problem) { return problem.method == Method::treepm; },
     .row_align = WholeTransform::row_align,
     .bytes = split_solver_bytes,
     .make = construct_solver<SplitSolver<WholeTransform>>});

const SolverRegistration split_five_pass_registration(
    {.name = "split in five passes",
     .turn = 40,
     .serves =
         [](DeviceKind kind, const Problem& problem) {
           return problem.method == Method::treepm && five_passes_serve(kind, problem);
         },
     .row_align = on_cache_lines,
     .bytes = split_solver_bytes,
     .make = GPUSIM_GPU_SOLVER(make_five_pass<SplitSolver>)});

}  // namespace
}  // namespace gpusim
