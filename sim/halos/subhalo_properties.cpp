// What a catalogue says of the bound members of each subhalo.

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/output/scaling.hpp"
#include "sim/halos/halo_properties.hpp"

namespace gpusim {
namespace {

using SubhaloProperty = PropertyRegistration<Subhalo>;
using SubhaloValues = HaloProperty<Subhalo>::Values;

SubhaloValues centre_of_mass(const Subhalo& subhalo, const Universe& universe) {
  SubhaloValues centre{};
  for (int axis = 0; axis < 3; ++axis) {
    const double x = subhalo.position[axis] + subhalo.offset[axis] + universe.box_size;
    centre[axis] = std::fmod(x, universe.box_size);
  }
  return centre;
}
const SubhaloProperty subhalo_centre({"SubhaloCM", centre_of_mass, 3, kComovingLength});

SubhaloValues specific_spin(const Subhalo& subhalo, const Universe& /*universe*/) {
  return subhalo.spin;
}
const SubhaloProperty subhalo_spin({"SubhaloSpin", specific_spin, 3, kSpecificSpin});

SubhaloValues dispersion(const Subhalo& subhalo, const Universe& /*universe*/) {
  return {subhalo.velocity_dispersion};
}
const SubhaloProperty subhalo_dispersion({"SubhaloVelDisp", dispersion, 1, kPeculiarVelocity});

/// The semi-axes of a shape tensor, longest first, by Jacobi's rotations of its rows. Once those
/// are orthogonal, each is an eigenvector times its eigenvalue.
std::array<SubhaloValues, 3> squared_axes(const Subhalo& subhalo) {
  const auto [xx, yy, zz, xy, yz, zx] = subhalo.shape;
  std::array<SubhaloValues, 3> rows{{{xx, xy, zx}, {xy, yy, yz}, {zx, yz, zz}}};
  const auto dot = [](const SubhaloValues& a, const SubhaloValues& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  };
  for (int turn = 0; turn < 12; ++turn) {
    SubhaloValues &a = rows[turn % 3], &b = rows[(turn + 1) % 3];
    const double angle = std::atan2(2 * dot(a, b), std::abs(dot(a, a) - dot(b, b))) / 2;
    const double cosine = std::cos(angle);
    const double sine = dot(a, a) < dot(b, b) ? -std::sin(angle) : std::sin(angle);
    for (int i = 0; i < 3; ++i)
      a[i] = cosine * a[i] + sine * std::exchange(b[i], cosine * b[i] - sine * a[i]);
  }
  std::ranges::sort(rows, std::greater{}, [&](const SubhaloValues& row) { return dot(row, row); });
  return rows;
}

SubhaloValues axis_ratios(const Subhalo& subhalo, const Universe& /*universe*/) {
  const auto axes = squared_axes(subhalo);
  const auto size = [&](int i) {
    return std::sqrt(std::hypot(axes[i][0], axes[i][1], axes[i][2]));
  };
  return {size(1) / size(0), size(2) / size(0)};
}
const SubhaloProperty subhalo_axis_ratios({"SubhaloAxisRatios", axis_ratios, 2});

/// A unit vector, whose z is not negative.
SubhaloValues major_axis(const Subhalo& subhalo, const Universe& /*universe*/) {
  const auto [x, y, z] = squared_axes(subhalo)[0];
  const double length = std::copysign(std::hypot(x, y, z), z);
  return {x / length, y / length, z / length};
}
const SubhaloProperty subhalo_major_axis({"SubhaloMajorAxis", major_axis, 3});

}  // namespace
}  // namespace gpusim
