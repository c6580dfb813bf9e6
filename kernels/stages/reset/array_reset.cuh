#pragma once

#include <cstdint>

#include "kernels/stages/stage.hpp"

#ifdef __CUDACC__
#include "kernels/backend/cuda_array.cuh"
#endif

namespace gpusim {

template <int Meshes>
std::uint64_t mesh_sized_bytes(const Problem& problem) {
  return Meshes * problem.mesh.stored_cells() * sizeof(Word);
}

#ifdef __CUDACC__
/// A reset whose density field is a cudaArray, which it owns.
class ArrayReset : public ResetStage {
 public:
  explicit ArrayReset(const StageContext& context) : array_(context.device, context.problem.mesh) {}

  void run(Workspace& work) final {
    work.density.surface = array_.surface();
    clear(array_);
  }

 protected:
  [[nodiscard]] const CudaArray<Word>& array() const { return array_; }

 private:
  virtual void clear(const CudaArray<Word>& density) = 0;

  CudaArray<Word> array_;
};

/// Writes `value` to every cell, with a 4-byte surface store for each.
void fill_cells(cudaSurfaceObject_t surface, const MeshGeometry& mesh, Word value);
#endif

}  // namespace gpusim
