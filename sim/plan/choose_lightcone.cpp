#include "sim/plan/choose_lightcone.hpp"

#include <algorithm>

#include "sim/cosmology/background.hpp"

namespace gpusim {

double hubble_distance(const Plan& plan) { return 2997.92458 / plan.input->linear.length_unit; }

double distance_to(const Plan& plan, double a) {
  const double light_time = Background(plan.universe.cosmology.value())
                                .time_integral(std::min(a, 1.0), std::max(a, 1.0), 1);
  return (a < 1 ? 1 : -1) * hubble_distance(plan) * light_time;
}

double cone_depth(const Plan& plan) {
  return distance_to(plan, 1 / (1 + plan.config.lightcone->redshift.value()));
}

LightconeConfig choose_lightcone(const Plan& plan, Remarks& remarks) {
  LightconeConfig cone = plan.config.lightcone.value();
  cone.particles = cone.has_particles();
  if (cone.rotate) return cone;
  // The cone of a static run is refused later.
  const double boxes = plan.universe.cosmology ? cone_depth(plan) / plan.universe.box_size : 0;
  cone.rotate = boxes > 1;
  if (boxes > 1) {
    remarks.note(
        "lightcone.rotate = true: the cone is {:.3g} boxes deep, so its structures would line up",
        boxes);
  }
  return cone;
}

}  // namespace gpusim
