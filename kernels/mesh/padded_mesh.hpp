#pragma once

#include <memory>

#include "kernels/backend/counting_device.hpp"
#include "kernels/backend/fft3d.hpp"
#include "kernels/backend/fold.hpp"
#include "kernels/particles/workspace.hpp"

namespace gpusim {

/// The mesh force in empty space: a convolution with 1 / r, on a mesh of twice the side.
class PaddedMesh {
 public:
  /// `work` must outlive it.
  explicit PaddedMesh(Workspace& work);

  static std::uint64_t bytes_for(const Problem& problem) {
    return bytes_held_by<Meshes>(padded(problem.mesh));
  }

  /// Particles are on the mesh if all their coordinates lie within plus or minus this.
  [[nodiscard]] float inside() const { return inside_; }

  /// Puts those on the mesh into `field`, which must be zero, and counts the others.
  [[nodiscard]] std::uint64_t deposit(const DensityField& field) const;

  void solve(const DensityField& field) const;

  /// Adds the mesh's acceleration to that of each row that is on it.
  void gather(Acceleration* accelerations) const;

 private:
  struct Meshes {
    Buffer<float> values, green;

    Meshes(Device& device, const MeshGeometry& mesh)
        : values(device, mesh.words()), green(device, mesh.words()) {}
  };

  static MeshGeometry padded(const MeshGeometry& mesh) { return {2 * mesh.side, 2.0 * mesh.box}; }

  Workspace* work_;
  FoldScratch fold_scratch_;
  MeshGeometry padded_;
  float inside_;
  Meshes meshes_;
  std::unique_ptr<Fft3d> fft_;
};

}  // namespace gpusim
