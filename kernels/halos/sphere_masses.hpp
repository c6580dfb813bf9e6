#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/halos/sphere_search.hpp"

namespace gpusim {

/// Finds the spheres about some centres whose mean density is a threshold. They count every
/// particle, on whichever rank it is. All is in internal units and fixed-point mass. It holds as
/// thick a slab at a time as its device has free memory for, which changes no bit.
class SphereMasses {
 public:
  using ForEach = std::array<double, kSpheres>;

  struct Centre {
    Vec3 position;
    float radius;  ///< Within which to look first.
  };

  static constexpr std::int64_t kBytes = BodyBoxes::kBytes;  ///< For each particle of a slab.

  SphereMasses(Device& device, const ParticleStore& particles, const Problem& whole);

  /// The mass in each sphere. Where the density crosses a threshold more than once, it is that at
  /// any of the crossings. A density of 0 leaves its sphere out. All ranks must give the same
  /// arguments.
  [[nodiscard]] std::vector<ForEach> find(const std::vector<Centre>& centres,
                                          const ForEach& densities);

 private:
  /// Puts the bodies of a slab in order, under their boxes, unless it holds them already.
  void load(const Interval& slab);

  /// With as many bands on either side as the memory holds.
  [[nodiscard]] Interval widened(Interval slab) const;

  /// Sums over all of `slabs`. Nothing for a centre whose spheres outgrow its `reach`.
  std::vector<std::optional<ForEach>> search(const std::vector<Centre>& centres,
                                             const std::vector<float>& reach,
                                             const ForEach& densities,
                                             const std::vector<Interval>& slabs);

  Device* device_;
  const ParticleStore* particles_;
  Ranks ranks_;
  MassSource masses_;  ///< The bodies' masses and the sums count in its subunits.
  MeshGeometry mesh_;  ///< Gives the period.
  std::int64_t most_bodies_;
  BandIndex index_;
  Interval loaded_{0, 0};
  BodyBoxes boxes_;
};

}  // namespace gpusim
