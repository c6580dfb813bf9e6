#include "sim/trees/tree_units.hpp"

#include <cmath>

#include "io/cgs.hpp"
#include "io/output/snapshot_format.hpp"

namespace gpusim {

TreeUnits::TreeUnits(const Universe& of_run) : universe(of_run) {
  if (!of_run.units && !of_run.cosmology) return;
  // Programs differ in the fourth digit of the solar mass.
  const auto tidy = [](double ratio) {
    const double power = std::pow(10, std::round(std::log10(ratio)));
    return std::abs(ratio / power - 1) < 1e-3 ? power : ratio;
  };
  const CgsUnits own = units_for_readers(of_run);
  length = tidy(own.length_cm / cgs::megaparsec);
  mass = tidy(own.mass_g / (1e10 * cgs::solar_mass));
  velocity = tidy(own.velocity_cm_per_s / cgs::kilometre);
  universe.units = {own.length_cm / length, own.mass_g / mass, own.velocity_cm_per_s / velocity};
  universe.box_size *= length;
  universe.gravitational_constant *= length * velocity * velocity / mass;
  universe.hubble_constant *= velocity / length;
}

}  // namespace gpusim
