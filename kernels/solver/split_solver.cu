#include <cmath>
#include <vector>

#include "kernels/ranks/slab_fft.hpp"
#include "kernels/ranks/slabs.hpp"
#include "kernels/solver/convert_cells.cuh"
#include "kernels/solver/split_solver.hpp"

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

/// By the squared wave vector, in fundamentals.
std::vector<float> radial_factors(const Problem& problem) {
  const double box = problem.mesh.box;
  const double unit = -4 * M_PI * problem.pair_mass_of_quantum() / (box * box * box);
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
    const double angle = M_PI * static_cast<double>(n) / problem.mesh.side;
    const auto squared_window = [&](int alias) {
      return std::pow(std::sin(angle) / (angle + M_PI * alias), 2 * problem.order);
    };
    double sum = 0;
    for (int alias = -16; alias <= 16; ++alias) sum += squared_window(alias);
    factors[n] = static_cast<float>(squared_window(0) / (sum * sum));
  }
  return factors;
}

/// It treats x and y alike, so it does not matter if the transform has swapped them.
struct ApplyInfluence {
  struct alignas(8) Mode {
    float re, im;
  };

  MeshGeometry mesh;
  const float* radial;
  const float* axial;
  Mode* modes;

  [[nodiscard]] GPUSIM_HD Mode load(std::int64_t index) const { return modes[index]; }

  GPUSIM_HD void use(std::int64_t index, const Mode& mode) const {
    const WordPair at(index, mesh, mesh.pitch / 2);
    if (2 * at.z > mesh.side) return;
    const int x = 2 * at.x > mesh.side ? mesh.side - at.x : at.x;
    const int y = 2 * at.y > mesh.side ? mesh.side - at.y : at.y;
    const float factor = radial[x * x + y * y + at.z * at.z] * axial[x] * axial[y] * axial[at.z];
    modes[index] = {factor * mode.re, factor * mode.im};
  }
};

class SplitSolver final : public PoissonSolver {
 public:
  SplitSolver(Device& device, const DensityField& field, const Problem& problem)
      : room_{device, problem.ranks},
        field_(field),
        own_(own_planes(field.mesh, problem.ranks)),
        values_(reinterpret_cast<float*>(field.words) + field.mesh.index(own_.first_plane, 0, 0)),
        mean_(problem.mean_quanta_per_cell()),
        radial_(device, radial_factors(problem)),
        axial_(device, axis_factors(problem)),
        fft_(make_slab_fft(device, own_, values_, problem.ranks)) {}

  MeshTotal solve(bool with_carries) override {
    const MeshTotal total = convert_cells(room_, field_, own_, mean_, with_carries);
    fft_->forward(values_);
    stream_each(room_.device, own_.words() / 2,
                ApplyInfluence{own_, radial_.data(), axial_.data(),
                               reinterpret_cast<ApplyInfluence::Mode*>(values_)});
    fft_->inverse(values_);
    return total;
  }

 private:
  FoldRoom room_;
  DensityField field_;
  MeshGeometry own_;
  float* values_;
  float mean_;
  Buffer<float> radial_;
  Buffer<float> axial_;
  std::unique_ptr<Fft3d> fft_;
};

}  // namespace

std::unique_ptr<PoissonSolver> make_split_solver(Device& device, const DensityField& field,
                                                 const Problem& problem) {
  return std::make_unique<SplitSolver>(device, field, problem);
}

std::uint64_t split_solver_bytes(const Problem& problem) {
  return (largest_square(problem.mesh) + problem.mesh.side) * sizeof(float) +
         slab_fft_bytes(own_planes(problem.mesh, problem.ranks), problem.ranks);
}

}  // namespace gpusim
