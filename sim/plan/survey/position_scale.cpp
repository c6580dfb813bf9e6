#include <algorithm>
#include <cmath>

#include "sim/plan/lattice.hpp"
#include "sim/plan/survey/doubts.hpp"

namespace gpusim {
namespace {

struct Cube {
  double lowest = INFINITY, highest = -INFINITY;  ///< Of all coordinates.
  double span = 0;                                ///< Along the axis where it is widest.
  double side = 0;        ///< Of the uniform cube that has the variance of the median axis.
  bool is_filled = true;  ///< The mass is spread about evenly over span^3.
};

Cube cube_of(const ParticleScan& scan) {
  Cube cube;
  std::array<double, 3> sides{};
  for (int axis = 0; axis < 3; ++axis) {
    const ParticleScan::Spread& spread = scan.sums.spread[axis];
    cube.lowest = std::min(cube.lowest, spread.lowest);
    cube.highest = std::max(cube.highest, spread.highest);
    cube.span = std::max(cube.span, spread.highest - spread.lowest);
    sides[axis] = std::sqrt(12 * std::max(0.0, spread.mean_square - spread.mean * spread.mean));
  }
  std::ranges::sort(sides);
  cube.side = sides[1];
  cube.is_filled = sides[0] > 0.75 * cube.span && sides[2] < 1.25 * cube.span;
  return cube;
}

/// Tipsy's header does not say that a run is cosmological, but its box is then [-1/2, 1/2)^3.
Doubt doubt_static_tipsy(const Evidence& seen, const Cube& cube) {
  if (seen.request.is_users_choice("box.boundary") || seen.request.is_users_choice("time.start") ||
      !cube.is_filled || cube.lowest < -0.55 || cube.highest > 0.55 || cube.span < 0.8 ||
      !(seen.file.facts.time > 0.0))
    return std::nullopt;
  return fmt::format(
      "{}: the particles fill the unit box of a cosmological Tipsy file; give cosmology.omega_m, "
      "or box.boundary for a static run",
      seen.name());
}

}  // namespace

Doubt doubt_position_scale(const Evidence& seen) {
  const Cube cube = cube_of(seen.scan);
  const bool is_many = seen.labels.count >= kFewestOfAField;
  const bool is_field = is_many && seen.universe.cosmology;
  if (is_many && !is_field && seen.file.facts.has_tipsy_units) {
    if (Doubt doubt = doubt_static_tipsy(seen, cube)) return doubt;
  }
  if (seen.universe.isolated) return std::nullopt;

  const double box = seen.universe.box_size;
  // Positions that were never wrapped reach a little beyond the box.
  const bool is_too_wide = std::min(cube.side, cube.span) > (is_field  ? 1.2
                                                             : is_many ? 2
                                                                       : 10) *
                                                                box;
  const double spacing = std::cbrt(seen.scan.sums.heaviest / seen.labels.total_mass);
  const bool is_too_narrow = is_field && cube.is_filled && cube.span < (0.95 - spacing) * box;
  const bool is_in_corner = seen.labels.count >= 32 && (cube.is_filled || is_field) &&
                            std::max(-cube.lowest, cube.highest) < 0.02 * box;
  if (!is_too_wide && !is_too_narrow && !is_in_corner) return std::nullopt;
  return fmt::format(
      "{}: the positions span {:.3g} times the box of {:.6g}, so the two are in different units; "
      "check box.size{}, or set input.check_values = false to {}",
      seen.name(), cube.span / box, box, seen.universe.cosmology ? " and input.per_h" : "",
      is_too_wide ? "wrap them" : "leave the rest empty");
}

}  // namespace gpusim
