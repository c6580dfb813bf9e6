#pragma once

#include <memory>

#include "kernels/backend/device.hpp"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim {

struct alignas(8) FourierMode {
  float re, im;
};

/// Unnormalised real transforms of a whole mesh, in place.
class Fft3d {
 public:
  virtual ~Fft3d() = default;
  virtual void forward(float* values) const = 0;
  virtual void inverse(float* values) const = 0;
};

/// `values` is one of the meshes that it will transform.
std::unique_ptr<Fft3d> make_fft3d(Device& device, const MeshGeometry& mesh, float* values);

}  // namespace gpusim
