#pragma once

#include <stdexcept>
#include <string>

#include <cufft.h>

#include "kernels/backend/buffer.hpp"
#include "kernels/backend/cuda.cuh"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim {

inline void check(cufftResult status, const char* action) {
  if (status != CUFFT_SUCCESS) {
    throw std::runtime_error(std::string("cuFFT failed to ") + action + ": error " +
                             std::to_string(status));
  }
}

/// A real transform in place, of `batch` planes of a mesh (rank 2) or of all of it (rank 3).
class CufftPlan {
 public:
  CufftPlan(const MeshGeometry& mesh, int rank, int batch, cufftType type) : type_(type) {
    long long size[] = {mesh.side, mesh.side, mesh.side};
    long long reals[] = {mesh.side, mesh.side, mesh.pitch};
    long long modes[] = {mesh.side, mesh.side, mesh.pitch / 2};
    const long long words = rank == 2 ? mesh.plane_words() : mesh.words();
    const bool forward = type == CUFFT_R2C;
    const int skip = 3 - rank;
    check(cufftCreate(&plan_), "create a plan");
    check(cufftSetAutoAllocation(plan_, 0), "create a plan");
    check(cufftMakePlanMany64(plan_, rank, size + skip, (forward ? reals : modes) + skip, 1,
                              forward ? words : words / 2, (forward ? modes : reals) + skip, 1,
                              forward ? words / 2 : words, type, batch, &work_bytes_),
          "plan a transform");
    check(cufftSetStream(plan_, cudaStreamPerThread), "take its stream");
  }

  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() { cufftDestroy(plan_); }

  /// The caller allocates the work area, so that it is counted and can be shared.
  [[nodiscard]] std::int64_t work_bytes() const { return static_cast<std::int64_t>(work_bytes_); }

  void run(float* values, void* work) const {
    if (work_bytes_ > 0) check(cufftSetWorkArea(plan_, work), "take its work area");
    auto* modes = reinterpret_cast<cufftComplex*>(values);
    check(type_ == CUFFT_R2C ? cufftExecR2C(plan_, values, modes)
                             : cufftExecC2R(plan_, modes, values),
          "run a transform");
  }

 private:
  cufftHandle plan_ = 0;
  cufftType type_;
  std::size_t work_bytes_ = 0;
};

}  // namespace gpusim
