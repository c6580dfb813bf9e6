#include "kernels/mesh/four_pass_solver.hpp"

#ifdef __CUDACC__
#include "kernels/mesh/four_pass_kernels.cuh"
#include "kernels/mesh/plane_totals.cuh"

namespace gpusim {
namespace {

template <int Side>
class FourPassSolver final : public PoissonSolver {
 public:
  FourPassSolver(Device& device, const DensityField& field, float mean)
      : field_(field),
        mean_(mean),
        y_twiddles_(device, AlongY<Side>::Fft::twiddle_table()),
        z_twiddles_(device, RowSweep<Side>::Fft::twiddle_table()),
        eigenvalues_(device, laplacian_eigenvalues(Side)),
        totals_(device, Side) {
    prepare_kernel(transform_along_y<Side, true>, AlongY<Side>::kSharedBytes);
    prepare_kernel(transform_along_y<Side, false>, AlongY<Side>::kSharedBytes);
    prepare_kernel(sweep_rows<Side>);
  }

  static bool fits(const MeshGeometry& mesh) {
    return mesh.side == Side && mesh.pitch == AlongY<Side>::kPitch &&
           AlongY<Side>::kSharedBytes <= device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  }

  MeshTotal solve(bool with_carries) override {
    if (with_carries || field_.surface != 0) {
      DensityField field = field_;
      if (!with_carries) field.carries = {};
      totals_.convert(field, 0, Side, mean_);
      along_y<false>();
    } else {
      along_y<true>();
    }
    totals_.hand_over();
    sweep_rows<Side><<<Side / 2 + 1, RowSweep<Side>::kThreads>>>(
        words(), field_.mesh, z_twiddles_.data(), eigenvalues_.data());
    check_launch();
    along_y<false>();
    return totals_.take();
  }

  [[nodiscard]] const char* name(DeviceKind /*kind*/) const override { return "sweeps"; }
  [[nodiscard]] int passes() const override { return 4; }

 private:
  [[nodiscard]] float* words() const { return reinterpret_cast<float*>(field_.words); }

  template <bool kConverts>
  void along_y() const {
    using Shape = AlongY<Side>;
    const dim3 blocks(Side / 2 / Shape::kPairs, Side);
    transform_along_y<Side, kConverts><<<blocks, Shape::kThreads, Shape::kSharedBytes>>>(
        words(), y_twiddles_.data(), mean_, totals_.data());
    check_launch();
  }

  DensityField field_;
  float mean_;
  Buffer<float2> y_twiddles_, z_twiddles_;
  Buffer<float> eigenvalues_;
  PlaneTotals totals_;
};

template <int Side = 256>
std::unique_ptr<PoissonSolver> make_for_side(Device& device, const DensityField& field,
                                             float mean) {
  if (FourPassSolver<Side>::fits(field.mesh))
    return std::make_unique<FourPassSolver<Side>>(device, field, mean);
  if constexpr (Side < 1024) {
    return make_for_side<2 * Side>(device, field, mean);
  } else {
    return nullptr;
  }
}

}  // namespace
}  // namespace gpusim
#endif

std::unique_ptr<gpusim::PoissonSolver> gpusim::make_four_pass_solver(
    [[maybe_unused]] Device& device, [[maybe_unused]] const DensityField& field,
    [[maybe_unused]] float mean) {
#ifdef __CUDACC__
  return make_for_side(device, field, mean);
#else
  return nullptr;
#endif
}
