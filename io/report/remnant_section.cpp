#include <cmath>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"

namespace gpusim::html {

std::string remnant_section(const RunRecord& run) {
  const Notation words(run.universe);
  Series mass;
  std::vector<Series> orbit{{"distance", {}, 0},
                            {"x", {}, 1, Stroke::dashed},
                            {"y", {}, 2, Stroke::dashed},
                            {"z", {}, 3, Stroke::dashed}};
  std::vector<Series> radii;
  for (const double share : Remnant::kShares)
    radii.push_back({fmt::format("{:g}%", 100 * share), {}, static_cast<int>(radii.size())});
  for (const Remnant& remnant : run.analyses.remnants) {
    const double time = remnant.time * words.time_factor;
    mass.points.push_back({time, remnant.mass * words.mass_factor});
    if (remnant.count == 0) continue;
    const std::array<double, 3>& x = remnant.centre;
    orbit[0].points.push_back({time, std::hypot(x[0], x[1], x[2])});
    for (int axis = 0; axis < 3; ++axis) orbit[axis + 1].points.push_back({time, x[axis]});
    for (std::size_t i = 0; i < radii.size(); ++i)
      radii[i].points.push_back({time, remnant.radii[i]});
  }
  if (mass.points.size() < 2) return {};
  const Axis time = words.time_axis();
  const bool is_sparse = run.config.output.diagnostics_every == 0;
  return section("The remnant",
                 card("Bound mass",
                      plot(time, {with_unit("bound mass", words.mass), Scale::from_zero}, {mass}),
                      std::string("What its own gravity binds, by iterated unbinding.") +
                          (is_sparse ? " output.diagnostics_every gives more points." : "")) +
                     card("Orbit", plot(time, {with_unit("position", words.length)}, orbit),
                          "Of the peak of its density, about the input's origin.") +
                     card("Lagrangian radii",
                          plot(time, {with_unit("radius", words.length), Scale::log}, radii),
                          "About that peak, they hold these shares of the bound mass."));
}

}  // namespace gpusim::html
