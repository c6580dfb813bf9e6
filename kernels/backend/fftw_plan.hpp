#pragma once

#include <memory>
#include <stdexcept>

#include <fftw3.h>

#include "kernels/physics/mesh_geometry.hpp"

// Plans are estimated, never measured, and each runs on one thread. So the bits depend neither on
// the run nor on the number of threads.

namespace gpusim {

using FftwPlan = std::unique_ptr<fftwf_plan_s, decltype(&fftwf_destroy_plan)>;

inline FftwPlan checked_plan(fftwf_plan plan) {
  if (plan == nullptr) throw std::runtime_error("FFTW failed to plan a transform");
  return {plan, fftwf_destroy_plan};
}

inline fftwf_complex* as_modes(float* values) { return reinterpret_cast<fftwf_complex*>(values); }

/// Complex transforms in place of the columns of one row's modes, whose values lie `stride` words
/// apart.
inline FftwPlan plan_fftw_columns(const MeshGeometry& mesh, int stride, float* values, int sign) {
  return checked_plan(fftwf_plan_many_dft(1, &mesh.side, mesh.side / 2 + 1, as_modes(values),
                                          nullptr, stride / 2, 1, as_modes(values), nullptr,
                                          stride / 2, 1, sign, FFTW_ESTIMATE));
}

/// Real transforms in place of one plane of a mesh.
class FftwPlanes {
 public:
  FftwPlanes(const MeshGeometry& mesh, float* plane) {
    const int size[] = {mesh.side, mesh.side};
    const int reals[] = {mesh.side, mesh.pitch};
    const int modes[] = {mesh.side, mesh.pitch / 2};
    forward_ = checked_plan(fftwf_plan_many_dft_r2c(2, size, 1, plane, reals, 1, 0, as_modes(plane),
                                                    modes, 1, 0, FFTW_ESTIMATE));
    inverse_ = checked_plan(fftwf_plan_many_dft_c2r(2, size, 1, as_modes(plane), modes, 1, 0, plane,
                                                    reals, 1, 0, FFTW_ESTIMATE));
  }

  void forward(float* plane) const {
    fftwf_execute_dft_r2c(forward_.get(), plane, as_modes(plane));
  }
  void inverse(float* plane) const {
    fftwf_execute_dft_c2r(inverse_.get(), as_modes(plane), plane);
  }

 private:
  FftwPlan forward_{nullptr, nullptr};
  FftwPlan inverse_{nullptr, nullptr};
};

}  // namespace gpusim
