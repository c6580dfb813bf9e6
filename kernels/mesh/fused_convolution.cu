#include <memory>

#include "kernels/mesh/fused_convolution.hpp"
#include "kernels/mesh/spectral_solver.cuh"

namespace gpusim {

#ifdef __CUDACC__
namespace {

template <std::size_t Index = 0>
Convolution convolution_by_side(Device& device, const DensityField& field, const Problem& problem) {
  if constexpr (Index < kFivePassSides.size()) {
    using Passes = FivePasses<kFivePassSides[Index]>;
    if (!Passes::fits(field.mesh)) return convolution_by_side<Index + 1>(device, field, problem);
    // Without gains, but of the solver's type, whose kernels are compiled anyway.
    return
        [passes = std::make_shared<Passes>(device, field, problem)](const CorrectedGreen& green) {
          passes->convolve(ModeGains::Scaled<CorrectedGreen>{green, nullptr});
        };
  } else {
    return {};
  }
}

}  // namespace

Convolution fused_convolution(Device& device, const Problem& problem, float* values) {
  if (!five_passes_serve(device.kind(), problem)) return {};
  const DensityField field{
      .mesh = problem.mesh, .words = reinterpret_cast<Word*>(values), .carries = {}};
  return convolution_by_side(device, field, problem);
}
#else
Convolution fused_convolution(Device& /*device*/, const Problem& /*problem*/, float* /*values*/) {
  return {};
}
#endif

}  // namespace gpusim
