#pragma once

#include <cmath>

#include "kernels/mesh/convert_cells.cuh"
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

/// Of a mode below the lattice's Nyquist frequency, and else 0. It is in whole numbers, whose sum
/// has no order. The mode stands for `copies` of equal power.
GPUSIM_HD std::uint64_t lattice_power(const Int3& n, int nyquist, float re, float im,
                                      float copies) {
  const int squared = n.x * n.x + n.y * n.y + n.z * n.z;
  if (squared == 0 || squared >= nyquist * nyquist) return 0;
  return static_cast<std::uint64_t>(llrintf(fmaf(re, re, im * im) * copies));
}

/// The modes of one kx and ky that are below the Nyquist frequency along z come side by side.
struct LatticePower {
  MeshGeometry own;
  int nyquist;
  float scale;
  const FourierMode* modes;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t item) const {
    const std::int64_t index = item / nyquist * (own.pitch / 2) + item % nyquist;
    const Int3 n = wave_numbers(index, own);
    return {lattice_power(n, nyquist, scale * modes[index].re, scale * modes[index].im,
                          n.z > 0 ? 2 : 1)};
  }
};

/// The density's transform by cuFFT or FFTW, for any side, on one rank or several.
class WholeTransform {
 public:
  WholeTransform(Device& device, const DensityField& field, const Problem& problem)
      : fold_scratch_{device, problem.ranks},
        own_(own_planes(field.mesh, problem.ranks)),
        field_(field),
        values_(reinterpret_cast<float*>(field.words) + field.mesh.index(own_.first_plane, 0, 0)),
        mean_(problem.mean_fixed_mass_per_cell()),
        fft_(make_slab_fft(device, own_, values_, problem.ranks)) {}

  static std::uint64_t bytes_for(const Problem& problem) {
    return slab_fft_bytes(own_planes(problem.mesh, problem.ranks), problem.ranks);
  }

  /// cuFFT's transform of a whole mesh is quickest on tight rows.
  static int row_align(DeviceKind kind, const Problem& /*problem*/) {
    return kind == DeviceKind::gpu ? 2 : MeshGeometry::kRowAlign;
  }

  void forward(bool with_carries) {
    total_ = convert_cells(fold_scratch_, field_, own_, mean_, with_carries);
    fft_->forward(values_);
  }

  /// After forward(): the sum of lattice_power() over the modes, each times `scale`.
  [[nodiscard]] std::uint64_t power_below(int nyquist, float scale) const {
    return fold_words<Fold::sum>(fold_scratch_, std::int64_t{own_.planes} * own_.side * nyquist,
                                 LatticePower{own_, nyquist, scale, modes()})[0];
  }

  /// Of each mode times influence(wave numbers). Returns the sums of the cells that forward() read.
  template <class Influence>
  MeshTotal inverse(const Influence& influence) {
    stream_each(fold_scratch_.device, own_.words() / 2,
                ApplyInfluence<Influence>{own_, influence, modes()});
    fft_->inverse(values_);
    return total_;
  }

 private:
  [[nodiscard]] FourierMode* modes() const { return reinterpret_cast<FourierMode*>(values_); }

  FoldScratch fold_scratch_;
  MeshGeometry own_;
  DensityField field_;
  float* values_;
  float mean_;
  std::unique_ptr<Fft3d> fft_;
  MeshTotal total_;
};

}  // namespace gpusim
