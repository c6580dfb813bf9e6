#include <algorithm>
#include <array>

#include "kernels/mesh/plain_solver.hpp"

#ifdef __CUDACC__
#include "kernels/mesh/four_pass_kernels.cuh"
#include "kernels/mesh/plane_totals.cuh"
#endif

// The plain force on one GPU, in four passes over the mesh where cuFFT takes six.

namespace gpusim {
namespace {

constexpr std::array kFourPassSides{256, 512, 1024};

#ifdef __CUDACC__
template <int Side>
class FourPassSolver final : public PlainSolver {
  using Shape = PassShape<Side>;

 public:
  FourPassSolver(Device& device, const DensityField& field, const Problem& problem)
      : PlainSolver(problem),
        field_(field),
        mean_(problem.mean_fixed_mass_per_cell()),
        y_twiddles_(device, Shape::Strided::twiddle_table()),
        z_twiddles_(device, AlongX<Side>::Fft::twiddle_table()),
        eigenvalues_(device, laplacian_eigenvalues(Side)),
        totals_(device, Side) {
    prepare_kernel(transform_along_y<Side>, Shape::kSharedBytes);
    prepare_kernel(solve_along_x<Side>);
  }

  MeshTotal solve(bool with_carries) override {
    along_y(totals_.begin_conversion(field_, mean_, with_carries));
    totals_.hand_over();
    solve_along_x<Side><<<Side / 2 + 1, AlongX<Side>::kThreads>>>(
        words(), field_.mesh, z_twiddles_.data(), eigenvalues_.data());
    check_launch();
    along_y({});
    return totals_.take();
  }

  [[nodiscard]] const char* name(DeviceKind /*kind*/) const override { return "sweeps"; }
  [[nodiscard]] int passes() const override { return 4; }

 private:
  [[nodiscard]] float* words() const { return reinterpret_cast<float*>(field_.words); }

  void along_y(const CellConversion& conversion) const {
    transform_along_y<Side><<<dim3(Shape::kParts, Side), Shape::kThreads, Shape::kSharedBytes>>>(
        words(), y_twiddles_.data(), conversion);
    check_launch();
  }

  DensityField field_;
  float mean_;
  Buffer<float2> y_twiddles_, z_twiddles_;
  Buffer<float> eigenvalues_;
  PlaneTotals totals_;
};

template <std::size_t Index>
std::unique_ptr<PoissonSolver> make_four_pass(Device& device, const DensityField& field,
                                              const Problem& problem) {
  if constexpr (Index < kFourPassSides.size()) {
    constexpr int kSide = kFourPassSides[Index];
    return PassShape<kSide>::fits(field.mesh)
               ? construct_solver<FourPassSolver<kSide>>(device, field, problem)
               : make_four_pass<Index + 1>(device, field, problem);
  } else {
    return nullptr;
  }
}
#endif

bool four_pass_serves(DeviceKind kind, const Problem& problem) {
  return is_plain_on_one<DeviceKind::gpu>(kind, problem) &&
         std::ranges::count(kFourPassSides, problem.mesh.side) > 0;
}

const SolverRegistration four_pass_registration({.name = "four-pass",
                                                 .turn = 40,
                                                 .serves = four_pass_serves,
                                                 .row_align = on_cache_lines,
                                                 .make = GPUSIM_GPU_SOLVER(make_four_pass<0>)});

}  // namespace
}  // namespace gpusim
