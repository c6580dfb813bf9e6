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

/// cuFFT may want a work area as large as its data unless a size has only small prime factors.
inline bool has_large_factor(int size) {
  for (const int factor : {2, 3, 5, 7}) {
    while (size % factor == 0) size /= factor;
  }
  return size > 1;
}

/// A transform in place of some part of a mesh.
class CufftPlan {
 public:
  /// A real one, of `batch` planes (rank 2) or of the whole mesh (rank 3).
  CufftPlan(const MeshGeometry& mesh, int rank, int batch, cufftType type) : CufftPlan(type) {
    long long size[] = {mesh.side, mesh.side, mesh.side};
    long long reals[] = {mesh.side, mesh.side, mesh.pitch};
    long long modes[] = {mesh.side, mesh.side, mesh.pitch / 2};
    const long long words = rank == 2 ? mesh.plane_words() : mesh.words();
    const bool forward = type == CUFFT_R2C;
    const int skip = 3 - rank;
    check(cufftMakePlanMany64(plan_, rank, size + skip, (forward ? reals : modes) + skip, 1,
                              forward ? words : words / 2, (forward ? modes : reals) + skip, 1,
                              forward ? words / 2 : words, type, batch, &work_bytes_),
          "plan a transform");
    check(cufftSetStream(plan_, cudaStreamPerThread), "take its stream");
  }

  /// A complex one, of the columns of one row's modes, whose values lie `stride_words` apart.
  CufftPlan(const MeshGeometry& mesh, int stride_words)
      : CufftPlan(mesh, stride_words, mesh.side / 2 + 1) {}

  /// Of any number of columns that lie side by side.
  CufftPlan(const MeshGeometry& mesh, int stride_words, int columns) : CufftPlan(CUFFT_C2C) {
    long long size = mesh.side;
    const long long stride = stride_words / 2;
    check(cufftMakePlanMany64(plan_, 1, &size, &size, stride, 1, &size, stride, 1, type_, columns,
                              &work_bytes_),
          "plan a transform");
    check(cufftSetStream(plan_, cudaStreamPerThread), "take its stream");
  }

  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() { cufftDestroy(plan_); }

  /// The caller allocates the work area, so that it is counted and can be shared.
  [[nodiscard]] std::int64_t work_bytes() const { return static_cast<std::int64_t>(work_bytes_); }

  /// Only a complex transform heeds `direction`.
  void run(float* values, void* work, int direction = CUFFT_FORWARD) const {
    if (work_bytes_ > 0) check(cufftSetWorkArea(plan_, work), "take its work area");
    auto* modes = reinterpret_cast<cufftComplex*>(values);
    check(type_ == CUFFT_R2C   ? cufftExecR2C(plan_, values, modes)
          : type_ == CUFFT_C2R ? cufftExecC2R(plan_, modes, values)
                               : cufftExecC2C(plan_, modes, modes, direction),
          "run a transform");
  }

 private:
  explicit CufftPlan(cufftType type) : type_(type) {
    check(cufftCreate(&plan_), "create a plan");
    check(cufftSetAutoAllocation(plan_, 0), "create a plan");
  }

  cufftHandle plan_ = 0;
  cufftType type_;
  std::size_t work_bytes_ = 0;
};

}  // namespace gpusim
