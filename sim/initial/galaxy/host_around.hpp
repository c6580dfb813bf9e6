#pragma once

#include <vector>

#include "sim/initial/galaxy/disc_field.hpp"
#include "sim/initial/run_forces.hpp"

namespace gpusim {

/// A galaxy's place, and the directions of its own x, y and z axes.
struct Placement {
  using Vector = std::array<double, 3>;

  Vector centre{};
  std::array<Vector, 3> axes{};

  /// Tilted by `inclination` about a line in the xy plane at `node_angle`, both in degrees.
  static Placement tilted(const Vector& centre, double inclination, double node_angle);

  /// A vector along its axes, along the run's.
  [[nodiscard]] Vector turned(const Vector& own) const;
};

/// Some external potentials as a galaxy sees them, in the run's units.
class HostAround {
 public:
  using Vector = Placement::Vector;

  HostAround(std::vector<RunForces::Host> hosts, const Placement& place)
      : hosts_(std::move(hosts)), place_(place) {}

  [[nodiscard]] bool is_empty() const { return hosts_.empty(); }

  /// Means over a ring and its mirror image in the galaxy's plane, and over a sphere.
  [[nodiscard]] DiscField::Acceleration on_ring(double radius, double z) const;
  [[nodiscard]] double inward_on_sphere(double radius) const;

  /// The size of the acceleration that opposite points of a sphere share. It is 0 about a centre.
  [[nodiscard]] double uniform_part(double radius) const;

  /// The largest acceleration that twists a ring out of the galaxy's plane.
  [[nodiscard]] double twist_on_ring(double radius) const;

 private:
  /// Along the galaxy's axes: half of a(x) + sign a(-x).
  [[nodiscard]] Vector paired(const Vector& x, double sign) const;

  std::vector<RunForces::Host> hosts_;
  Placement place_;
};

}  // namespace gpusim
