#pragma once

#include <cmath>

#include "kernels/mesh/convert_cells.cuh"
#include "kernels/mesh/mode_gains.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/slab_fft.hpp"

namespace gpusim {

/// The magnitudes of the wave numbers of a complex word of a transformed mesh. It treats x and y
/// alike, so it does not matter if the transform has swapped them. z is past side / 2 for padding.
GPUSIM_HD Int3 wave_numbers(std::int64_t index, const MeshGeometry& own) {
  const WordPair at(index, own, own.pitch / 2);
  return {2 * at.x > own.side ? own.side - at.x : at.x,
          2 * at.y > own.side ? own.side - at.y : at.y, at.z};
}

/// Multiplies each mode by influence(wave numbers).
template <class Influence>
struct ApplyInfluence {
  MeshGeometry own;
  Influence influence;
  FourierMode* modes;

  [[nodiscard]] GPUSIM_HD FourierMode load(std::int64_t index) const { return modes[index]; }

  GPUSIM_HD void use(std::int64_t index, const FourierMode& mode) const {
    const Int3 n = wave_numbers(index, own);
    if (2 * n.z > own.side) return;
    const float factor = influence(n);
    modes[index] = {factor * mode.re, factor * mode.im};
  }
};

/// A solver that works on the density's whole transform, on one rank or several.
class SpectralSolver : public PoissonSolver {
 public:
  SpectralSolver(Device& device, const DensityField& field, const Problem& problem)
      : fold_scratch_{device, problem.ranks},
        own_(own_planes(field.mesh, problem.ranks)),
        field_(field),
        values_(reinterpret_cast<float*>(field.words) + field.mesh.index(own_.first_plane, 0, 0)),
        mean_(problem.mean_fixed_mass_per_cell()),
        gains_(device, problem),
        fft_(make_slab_fft(device, own_, values_, problem.ranks)) {}

  static std::uint64_t bytes_for(const Problem& problem) {
    return slab_fft_bytes(own_planes(problem.mesh, problem.ranks), problem.ranks);
  }

  /// cuFFT's transform of a whole mesh is quickest on tight rows.
  static int row_align(DeviceKind kind, const Problem& /*problem*/) {
    return kind == DeviceKind::gpu ? 2 : MeshGeometry::kRowAlign;
  }

  MeshTotal solve(bool with_carries) final {
    const MeshTotal total = convert_cells(fold_scratch_, field_, own_, mean_, with_carries);
    fft_->forward(values_);
    solve_modes();
    fft_->inverse(values_);
    return total;
  }

  [[nodiscard]] const ModeGains* gains() const final { return &gains_; }

 protected:
  /// Turns the density's modes, in fixed-point mass, into the potential's.
  virtual void solve_modes() = 0;

  [[nodiscard]] FourierMode* modes() const { return reinterpret_cast<FourierMode*>(values_); }

  template <class Influence>
  void apply(const Influence& influence) const {
    stream_each(
        fold_scratch_.device, own_.words() / 2,
        ApplyInfluence<ModeGains::Scaled<Influence>>{own_, gains_.times(influence), modes()});
  }

  FoldScratch fold_scratch_;
  MeshGeometry own_;

 private:
  DensityField field_;
  float* values_;
  float mean_;
  ModeGains gains_;
  std::unique_ptr<Fft3d> fft_;
};

}  // namespace gpusim
