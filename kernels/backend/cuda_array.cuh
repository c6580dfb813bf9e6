#pragma once

#include <cstdint>

#include "kernels/backend/cuda.cuh"
#include "kernels/backend/device.hpp"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim {

/// A cudaArray of a mesh's stored cells, of 4 bytes, with a surface and a point-sampled texture on
/// it. The mesh's z is the array's x, so that the same axis runs fastest in both.
template <class Cell>
class CudaArray {
 public:
  CudaArray(Device& device, const MeshGeometry& mesh)
      : device_(&device), side_(mesh.side), planes_(mesh.planes) {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<Cell>();
    check(cudaMalloc3DArray(&array_, &format, extent(), cudaArraySurfaceLoadStore),
          "allocate a cudaArray");
    device.account(bytes());
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array_;
    check(cudaCreateSurfaceObject(&surface_, &resource), "create a surface");
    cudaTextureDesc sampling{};
    sampling.filterMode = cudaFilterModePoint;
    sampling.readMode = cudaReadModeElementType;
    check(cudaCreateTextureObject(&texture_, &resource, &sampling, nullptr), "create a texture");
  }

  CudaArray(const CudaArray&) = delete;
  CudaArray& operator=(const CudaArray&) = delete;

  ~CudaArray() {
    check_later(cudaStreamSynchronize(cudaStreamPerThread));
    check_later(cudaDestroyTextureObject(texture_));
    check_later(cudaDestroySurfaceObject(surface_));
    check_later(cudaFreeArray(array_));
    device_->account(-bytes());
  }

  [[nodiscard]] cudaSurfaceObject_t surface() const { return surface_; }
  [[nodiscard]] cudaTextureObject_t texture() const { return texture_; }

  /// From linear device memory with `pitch` cells in a row.
  void copy_from(const Cell* cells, int pitch) const {
    cudaMemcpy3DParms copy{};
    copy.srcPtr = make_cudaPitchedPtr(const_cast<Cell*>(cells), pitch * sizeof(Cell), side_, side_);
    fill(copy);
  }

  void copy_from(const CudaArray& other) const {
    cudaMemcpy3DParms copy{};
    copy.srcArray = other.array_;
    fill(copy);
  }

 private:
  [[nodiscard]] cudaExtent extent() const { return make_cudaExtent(side_, side_, planes_); }
  [[nodiscard]] std::int64_t bytes() const { return std::int64_t{4} * side_ * side_ * planes_; }

  void fill(cudaMemcpy3DParms copy) const {
    copy.dstArray = array_;
    copy.extent = extent();
    copy.kind = cudaMemcpyDeviceToDevice;
    check(cudaMemcpy3DAsync(&copy), "copy into a cudaArray");
  }

  Device* device_;
  int side_;
  int planes_;
  cudaArray_t array_ = nullptr;
  cudaSurfaceObject_t surface_ = 0;
  cudaTextureObject_t texture_ = 0;
};

}  // namespace gpusim
