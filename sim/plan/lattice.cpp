#include "sim/plan/lattice.hpp"

#include <algorithm>
#include <cmath>

namespace gpusim {
namespace {

/// The scale factor until which a zoom's particles count as lattices.
constexpr double kZoomLatticesUntil = 0.1;

}  // namespace

int exact_cube_root(std::int64_t count) {
  const std::int64_t root = std::llround(std::cbrt(static_cast<double>(count)));
  return root * root * root == count ? static_cast<int>(root) : 0;
}

bool starts_as_zoom(const InputFacts& facts) {
  // Levels are at least 8 times apart in mass. Later on, stars and black holes may be too.
  return facts.universe.cosmology && facts.keys.start < kZoomLatticesUntil &&
         facts.lattice_side == 0 && facts.heaviest_mass > 7.5 * facts.lightest_mass;
}

double working_tolerance(const Config& config, const InputFacts& facts, double time) {
  const double tolerance = config.gravity.tolerance;
  if (!starts_as_zoom(facts)) return tolerance;
  const double share = std::clamp(0.1 * std::pow(time / kZoomLatticesUntil, 2), 0.1, 1.0);
  return std::max(share * tolerance, 1e-5);
}

int smooth_field_side(const InputFacts& facts) {
  const ParticleLabels& labels = *facts.labels;
  if (facts.lattice_side > 0) return facts.lattice_side;
  if (!facts.universe.cosmology || labels.count < kFewestOfAField) return 0;
  const double side = std::cbrt(labels.total_mass / facts.lightest_mass);
  return static_cast<int>(std::lround(std::min(side, 1e6)));
}

}  // namespace gpusim
