#pragma once

#include "kernels/mesh/five_pass_kernels.cuh"

namespace gpusim {

/// Does a WholeTransform's work on one GPU, with three trips to memory where that makes eight.
template <int Side>
class FivePasses {
  using Shape = PassShape<Side>;
  using Column = ModeColumn<Side>;

 public:
  FivePasses(Device& device, const DensityField& field, const Problem& problem)
      : device_(&device),
        field_(field),
        mean_(problem.mean_fixed_mass_per_cell()),
        ahead_(device_attribute(cudaDevAttrMultiProcessorCount)),
        // About two thirds as many blocks as the GPU holds: more would crowd the cache, and fewer
        // wait.
        lag_(1 + Shape::kBlocksPerSm * static_cast<int>(ahead_) / (3 * Shape::kParts)),
        twiddles_(device, Shape::Strided::twiddle_table()),
        done_(device, Side),
        power_(device, 1),
        totals_(device, Side) {
    prepare_kernel(transform_planes<Side, FftWay::forward>, Shape::kSharedBytes);
    prepare_kernel(transform_planes<Side, FftWay::inverse>, Shape::kSharedBytes);
  }

  static bool fits(const MeshGeometry& mesh) { return Shape::fits(mesh, Column::kSharedBytes); }

  void forward(bool with_carries) {
    within_planes<FftWay::forward>(totals_.begin_conversion(field_, mean_, with_carries));
    totals_.hand_over();
  }

  [[nodiscard]] std::uint64_t power_below(int nyquist, float scale) const {
    device_->clear(power_.data(), power_.bytes());
    along_x(sum_power_along_x<Side>, nyquist, scale, power_.data());
    return download(*device_, power_.data(), 1)[0];
  }

  template <class Influence>
  MeshTotal inverse(const Influence& influence) {
    along_x(convolve_along_x<Side, Influence>, influence, ahead_);
    within_planes<FftWay::inverse>({});
    return totals_.take();
  }

  /// Both ways at once, where the field's words hold floats in the place of masses.
  template <class Influence>
  void convolve(const Influence& influence) {
    within_planes<FftWay::forward>({});
    along_x(convolve_along_x<Side, Influence>, influence, ahead_);
    within_planes<FftWay::inverse>({});
  }

 private:
  [[nodiscard]] float* words() const { return reinterpret_cast<float*>(field_.words); }

  template <FftWay kWay>
  void within_planes(const CellConversion& conversion) const {
    device_->clear(done_.data(), done_.bytes());
    transform_planes<Side, kWay>
        <<<(Side + lag_) * 2 * Shape::kParts, Shape::kThreads, Shape::kSharedBytes>>>(
            words(), twiddles_.data(), conversion, lag_, done_.data());
    check_launch();
  }

  template <class Kernel, class... Arguments>
  void along_x(Kernel* kernel, const Arguments&... arguments) const {
    prepare_kernel(kernel, Column::kSharedBytes);
    kernel<<<Column::kBlocks, Shape::kThreads, Column::kSharedBytes>>>(words(), twiddles_.data(),
                                                                       arguments...);
    check_launch();
  }

  Device* device_;
  DensityField field_;
  float mean_;
  unsigned ahead_;  ///< How many blocks the pass along x prefetches ahead.
  int lag_;
  Buffer<float2> twiddles_;
  Buffer<int> done_;
  Buffer<std::uint64_t> power_;
  PlaneTotals totals_;
};

}  // namespace gpusim
