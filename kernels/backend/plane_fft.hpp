#pragma once

#include <memory>

#include "kernels/backend/device.hpp"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim {

enum class FftWay { forward, inverse };

/// Unnormalised transforms, in place, within each of the planes that a mesh stores.
class PlaneFft {
 public:
  virtual ~PlaneFft() = default;

  /// Between cells and the modes of y and z.
  virtual void transform_planes(float* values, FftWay way) const = 0;

  /// Of complex values, along y alone.
  virtual void transform_rows(float* values, FftWay way) const = 0;
};

/// `values` is one of the meshes that it will transform.
std::unique_ptr<PlaneFft> make_plane_fft(Device& device, const MeshGeometry& mesh, float* values);

}  // namespace gpusim
