#include <vector>

#include "kernels/adjoint/fields.hpp"
#include "kernels/adjoint/solver_adjoint.hpp"
#include "kernels/mesh/whole_transform.cuh"

namespace gpusim::adjoint {
namespace {

int filtered_lattice(const Problem& problem) {
  return problem.is_corrected && problem.lattice_side < problem.mesh.side ? problem.lattice_side
                                                                          : 0;
}

/// The plain Green's function is the corrected one with no sharpening and the seven-point
/// Laplacian.
std::vector<AxisGreen> green_axes(const Problem& problem) {
  const int side = problem.mesh.side;
  std::vector<AxisGreen> table;
  for (int n = 0; n <= side / 2; ++n) {
    table.push_back(problem.is_corrected ? axis_green(2 * M_PI * n / side, problem.order)
                                         : AxisGreen{1, laplacian_eigenvalue(n, side)});
  }
  return table;
}

/// Two words at a time. It leaves zeros.
struct TakeSums {
  struct alignas(16) Pair {
    std::int64_t first, second;
  };
  Pair* sums;
  FourierMode* values;
  float unit;

  [[nodiscard]] GPUSIM_HD Pair load(std::int64_t index) const { return sums[index]; }
  GPUSIM_HD void use(std::int64_t index, const Pair& pair) const {
    values[index] = {unit * static_cast<float>(pair.first), unit * static_cast<float>(pair.second)};
    sums[index] = {};
  }
};

/// The modes whose power gives the filter its sigma.
struct LatticeBand {
  MeshGeometry mesh;
  int nyquist;
  const FourierMode* contrast;

  [[nodiscard]] GPUSIM_HD FourierMode at(std::int64_t index, const Int3& n) const {
    const int squared = n.x * n.x + n.y * n.y + n.z * n.z;
    return squared > 0 && squared < nyquist * nyquist ? contrast[index] : FourierMode{};
  }

  GPUSIM_HD std::array<double, 1> operator()(std::int64_t index) const {
    const Int3 n = wave_numbers(index, mesh);
    const FourierMode mode = at(index, n);
    return {(n.z > 0 ? 2 : 1) * (double{mode.re} * mode.re + double{mode.im} * mode.im)};
  }
};

/// A mode's part of the derivative of the loss by the filter's sigma, over the mean density.
struct BySigma {
  MeshGeometry mesh;
  CorrectedGreen green;
  float cut_rate, knee_rate;  ///< The derivatives of the logarithms of the filter's members.
  const FourierMode* adjoint;
  const FourierMode* contrast;

  GPUSIM_HD std::array<double, 1> operator()(std::int64_t index) const {
    const Int3 n = wave_numbers(index, mesh);
    if (2 * n.z > mesh.side) return {};
    const auto squared = static_cast<double>(n.x * n.x + n.y * n.y + n.z * n.z);
    const double area = squared * green.filter.per_cut_area;
    const double knee = squared * green.filter.per_knee_area;
    const double u = area * area * area * area;
    const double cut_slope = 1 + u * (1 + u / 2);
    const double rate =
        -4 * u * cut_slope / (cut_slope + u * u * u / 6) * cut_rate - knee / (1 + knee) * knee_rate;
    const FourierMode a = adjoint[index], b = contrast[index];
    const int copies = n.z == 0 || 2 * n.z == mesh.side ? 1 : 2;
    return {copies * rate * green(n) * (double{a.re} * b.re + double{a.im} * b.im)};
  }
};

struct ApplyFilteredGreen {
  LatticeBand band;
  CorrectedGreen green;
  float through_sigma;
  FourierMode* modes;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const Int3 n = wave_numbers(index, band.mesh);
    if (2 * n.z > band.mesh.side) return;
    const FourierMode own = modes[index], contrast = band.at(index, n);
    modes[index] = {fmaf(green(n), own.re, through_sigma * contrast.re),
                    fmaf(green(n), own.im, through_sigma * contrast.im)};
  }
};

}  // namespace

SolverAdjoint::SolverAdjoint(const FoldScratch& fold_scratch, const Problem& problem,
                             float* scratch)
    : fold_scratch_(fold_scratch),
      mesh_(problem.mesh),
      lattice_side_(filtered_lattice(problem)),
      mean_(problem.mean_fixed_mass_per_cell()),
      scratch_(scratch),
      axes_(fold_scratch.device, green_axes(problem)) {
  if (!needs_density()) fused_ = fused_convolution(fold_scratch.device, problem, field());
  if (fused_) return;
  // cuFFT is quickest on tight rows; FFTW needs aligned ones.
  if (fold_scratch.device.kind() == DeviceKind::gpu) mesh_.pitch = mesh_.side + 2;
  fft_ = make_fft3d(fold_scratch.device, mesh_, field());
}

std::int64_t SolverAdjoint::scratch_words(const Problem& problem) {
  return (filtered_lattice(problem) > 0 ? 4 : 3) * problem.mesh.words();
}

void SolverAdjoint::clear_sums() {
  fold_scratch_.device.clear(sums(), mesh_.words() * sizeof(std::uint64_t));
}

LinearPotential SolverAdjoint::start(const float* cube, double factor) {
  clear_sums();
  copy_to_mesh(fold_scratch_.device, cube, factor, mesh_, field());
  return {field(), mesh_};
}

void SolverAdjoint::see_density(const DensityField& density) {
  write_contrast(fold_scratch_.device, density, mean_, mesh_.pitch, contrast());
  fft_->forward(contrast());
}

LinearPotential SolverAdjoint::solve(double unit) {
  auto* modes = reinterpret_cast<FourierMode*>(field());
  stream_each(fold_scratch_.device, mesh_.words() / 2,
              TakeSums{reinterpret_cast<TakeSums::Pair*>(sums()), modes, static_cast<float>(unit)});
  const CorrectedGreen green{axes_.data(), {}, static_cast<float>(std::pow(mesh_.side, -3))};
  if (fused_) {
    fused_(green);
    return {field(), mesh_};
  }
  fft_->forward(field());
  if (needs_density()) {
    solve_with_filter();
  } else {
    stream_each(fold_scratch_.device, mesh_.words() / 2,
                ApplyInfluence<CorrectedGreen>{mesh_, green, modes});
  }
  fft_->inverse(field());
  return {field(), mesh_};
}

void SolverAdjoint::solve_with_filter() {
  const std::int64_t count = mesh_.words() / 2;
  const auto cells = static_cast<double>(mesh_.cells());
  auto* modes = reinterpret_cast<FourierMode*>(field());
  const LatticeBand band{mesh_, (lattice_side_ + 1) / 2,
                         reinterpret_cast<const FourierMode*>(contrast())};
  const double sigma = std::sqrt(sum_terms(fold_scratch_, count, band)[0]) / cells;
  const CorrectedGreen green{axes_.data(), lattice_filter(lattice_side_ / 2.0, sigma),
                             static_cast<float>(1 / cells)};
  double through_sigma = 0;
  if (green.filter.per_knee_area > 0) {
    // Of lattice_filter().
    const auto cut_rate = static_cast<float>(sigma > 1 ? -1 / sigma : 0);
    const auto knee_rate = static_cast<float>((2 - 8 / (1 + std::pow(sigma, -8))) / sigma);
    const auto [by_sigma] = sum_terms(
        fold_scratch_, count, BySigma{mesh_, green, cut_rate, knee_rate, modes, band.contrast});
    through_sigma = by_sigma / (sigma * cells * cells);
  }
  for_each(fold_scratch_.device, count,
           ApplyFilteredGreen{band, green, static_cast<float>(through_sigma), modes});
}

}  // namespace gpusim::adjoint
