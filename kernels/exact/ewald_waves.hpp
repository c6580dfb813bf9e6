#pragma once

#include <cstdint>
#include <vector>

#include "kernels/exact/exact_forces.hpp"

namespace gpusim {

/// Ewald's pairs keep erfc(r / kEwaldSplit) of their potential, where r is in cells.
inline constexpr double kEwaldSplit = 4;

/// Of the B-spline that assigns mass to the mesh. Its aliasing is under 1e-7 of any wave.
inline constexpr int kEwaldOrder = 8;

/// The smooth part of Ewald's sum, in double precision, from a mesh of `side` cells. That must be a
/// multiple of 12. Waves up to a third of it are summed; the split leaves 2e-8 of the next.
class EwaldWaves {
 public:
  static constexpr double kUnitMass = 0x1p62;

  EwaldWaves(Device& device, int side);

  /// Along each axis. The mesh does not wrap: the cloud of a particle in cell c begins at node c.
  [[nodiscard]] int nodes() const { return side_ + kEwaldOrder - 1; }

  /// To be filled with fixed-point mass.
  [[nodiscard]] const Buffer<std::uint64_t>& mesh() const { return mesh_; }

  /// All lengths are in cells. It overwrites the mesh.
  [[nodiscard]] std::vector<Double3> forces(const std::vector<ExactForces::Target>& targets) const;

 private:
  Device* device_;
  int side_;
  int waves_;  ///< Along each axis: the cosine and the sine of each wave number, from 0.
  Buffer<std::uint64_t> mesh_;
  Buffer<double> transform_, modes_, at_targets_;
  Buffer<Double3> sums_;
};

}  // namespace gpusim
