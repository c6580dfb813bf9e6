#include "sim/plan/lattice.hpp"

#include <algorithm>
#include <cmath>

namespace gpusim {

int exact_cube_root(std::int64_t count) {
  const std::int64_t root = std::llround(std::cbrt(static_cast<double>(count)));
  return root * root * root == count ? static_cast<int>(root) : 0;
}

bool starts_as_zoom(const InputFacts& facts) {
  // Levels are at least 8 times apart in mass. Later on, stars and black holes may be too.
  return facts.universe.cosmology && facts.keys.start < 0.1 && facts.lattice_side == 0 &&
         facts.heaviest_mass > 7.5 * facts.lightest_mass;
}

int smooth_field_side(const InputFacts& facts) {
  const ParticleLabels& labels = *facts.labels;
  if (facts.lattice_side > 0) return facts.lattice_side;
  if (!facts.universe.cosmology || labels.count < kFewestOfAField) return 0;
  const double side = std::cbrt(labels.total_mass / facts.lightest_mass);
  return static_cast<int>(std::lround(std::min(side, 1e6)));
}

}  // namespace gpusim
