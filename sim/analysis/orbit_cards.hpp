#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "sim/plan/plan.hpp"

namespace gpusim {

struct DrawnOrbit {
  struct Point {
    double time;
    std::array<double, 3> position;
  };

  std::string label;
  std::vector<Point> points;
};

/// A section of the report with the orbits about the host's centre, from above and from the side,
/// beside the trajectories of the host's other parts. Empty for fewer than three times.
std::string orbit_section(const Plan& plan, std::string_view title, std::vector<DrawnOrbit> orbits);

}  // namespace gpusim
