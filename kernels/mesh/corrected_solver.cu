#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/mesh/corrected_solver.hpp"
#include "kernels/mesh/spectral_solver.cuh"
#include "kernels/physics/corrected_green.hpp"

#ifdef __CUDACC__
#include "kernels/mesh/spectral_columns.cuh"
#endif

namespace gpusim {

namespace {

/// Apart from its images, a quantum's potential is the same on any mesh that is wide enough.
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

class Corrected final : public SpectralSolver<CorrectedSolver> {
 public:
  Corrected(Device& device, const DensityField& field, const Problem& problem)
      : SpectralSolver(device, field, problem),
        order_(problem.is_corrected ? problem.order : 0),
        lattice_side_(filtered_side(problem)),
        total_fixed_mass_(static_cast<double>(problem.total_fixed_mass)),
        axes_(device, axis_table(own_.side, order_)) {}

  NodePotentials node_potentials() override {
    if (filter_of_own_ != filter_) {
      const int wide = 2 * static_cast<int>(4 * own_.side * std::sqrt(filter_.per_cut_area));
      const int side = std::min(own_.side, std::max(kWideMesh, wide));
      const std::vector<AxisGreen> axes = axis_table(side, order_);
      own_potentials_ = spectral_node_potentials(side, green(axes.data(), side));
      filter_of_own_ = filter_;
    }
    return own_potentials_;
  }

 private:
  [[nodiscard]] CorrectedGreen green(const AxisGreen* axes, int side) const {
    const auto shrink = static_cast<float>(std::pow(static_cast<double>(own_.side) / side, 2));
    return {axes,
            {shrink * filter_.per_cut_area, shrink * filter_.per_knee_area},
            static_cast<float>(std::pow(side, -3))};
  }

  void solve_modes() override {
    if (lattice_side_ > 0) filter_ = lattice_filter(lattice_side_ / 2.0, lattice_sigma());
    apply(green(axes_.data(), own_.side));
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

  int order_;
  int lattice_side_;
  double total_fixed_mass_;
  Buffer<AxisGreen> axes_;
  LatticeFilter filter_;  ///< Of the last solve.
  std::optional<LatticeFilter> filter_of_own_;
  NodePotentials own_potentials_;
};

#ifdef __CUDACC__
/// Without a filter, no mode depends on another. So one GPU makes three trips to memory, not eight.
class CorrectedInSlabs final : public CorrectedSolver {
 public:
  CorrectedInSlabs(Device& device, const DensityField& field, const Problem& problem)
      : side_(field.mesh.side),
        order_(problem.is_corrected ? problem.order : 0),
        axes_(device, axis_table(side_, order_)),
        gains_(device, problem),
        solver_(make_gpu_solver(
            device, field, problem.mean_fixed_mass_per_cell(),
            by_transforms(device, field, gains_.times(green(axes_.data(), side_))))) {}

  static bool serves(const Device& device, const Problem& problem) {
    const int side = problem.mesh.side;
    return device.kind() == DeviceKind::gpu && !problem.ranks.are_several() &&
           filtered_side(problem) == 0 && !has_large_factor(side) &&
           Batches(device, problem.mesh).lanes > 1;
  }

  MeshTotal solve(bool with_carries) override { return solver_->solve(with_carries); }
  [[nodiscard]] const ModeGains* gains() const override { return &gains_; }

  NodePotentials node_potentials() override {
    const int side = std::min(side_, kWideMesh);
    if (!own_) own_ = spectral_node_potentials(side, green(axis_table(side, order_).data(), side));
    return *own_;
  }

 private:
  static CorrectedGreen green(const AxisGreen* axes, int side) {
    return {axes, {}, static_cast<float>(std::pow(side, -3))};
  }

  int side_;
  int order_;
  Buffer<AxisGreen> axes_;
  ModeGains gains_;
  std::unique_ptr<PoissonSolver> solver_;
  std::optional<NodePotentials> own_;
};
#endif

}  // namespace

std::unique_ptr<CorrectedSolver> make_corrected_solver(Device& device, const DensityField& field,
                                                       const Problem& problem) {
#ifdef __CUDACC__
  if (CorrectedInSlabs::serves(device, problem))
    return std::make_unique<CorrectedInSlabs>(device, field, problem);
#endif
  return std::make_unique<Corrected>(device, field, problem);
}

std::uint64_t corrected_solver_bytes(const Problem& problem) {
  return slab_fft_bytes(own_planes(problem.mesh, problem.ranks), problem.ranks);
}

}  // namespace gpusim
