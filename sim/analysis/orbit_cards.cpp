#include "sim/analysis/orbit_cards.hpp"

#include <algorithm>
#include <cmath>

#include "io/report/html.hpp"
#include "io/report/notation.hpp"
#include "sim/external/host_model.hpp"

namespace gpusim {
namespace {

std::array<double, 3> host_centre_at(const Plan& plan, double time) {
  if (plan.config.external.empty()) return {};
  const auto placed = plan.input->orbit.host->placement(plan.input->orbit.table, time);
  return placed ? std::to_array(placed->centre) : plan.input->orbit.centre;
}

/// Of the first few other parts of the host that move.
std::vector<DrawnOrbit> trajectories(const Plan& plan) {
  constexpr int kPoints = 256;
  std::vector<DrawnOrbit> all;
  for (const auto& [table, external] : plan.config.external) {
    if (!external.files.contains("trajectory") || table == plan.input->orbit.table) continue;
    DrawnOrbit& path = all.emplace_back(DrawnOrbit{table.substr(table.find('.') + 1), {}});
    for (int i = 0; i <= kPoints; ++i) {
      const double time =
          std::lerp(*plan.config.time.start, *plan.config.time.end, double{1} * i / kPoints);
      path.points.push_back(
          {time, std::to_array(plan.input->orbit.host->placement(table, time).value().centre)});
    }
    if (all.size() == 3) break;
  }
  return all;
}

/// Whether lines between its points show it: most turn by under 45 degrees from the one before.
bool is_traced(const DrawnOrbit& orbit) {
  const auto& points = orbit.points;
  std::size_t sharp = 0;
  for (std::size_t i = 2; i < points.size(); ++i) {
    double along = 0, before2 = 0, after2 = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double before = points[i - 1].position[axis] - points[i - 2].position[axis];
      const double after = points[i].position[axis] - points[i - 1].position[axis];
      along += before * after, before2 += before * before, after2 += after * after;
    }
    if (along < std::sqrt(before2 * after2 / 2)) ++sharp;
  }
  return 2 * sharp + 2 <= points.size();
}

}  // namespace

std::string orbit_section(const Plan& plan, std::string_view title,
                          std::vector<DrawnOrbit> orbits) {
  if (orbits.empty() || orbits.front().points.size() < 3) return {};
  const std::size_t own = orbits.size();
  std::ranges::move(trajectories(plan), std::back_inserter(orbits));
  const html::Notation words(plan.universe);
  std::vector<html::Series> above, aside, distance;
  double reach = 0;
  for (std::size_t i = 0; i < orbits.size(); ++i) {
    const html::Series empty{orbits[i].label,
                             {},
                             static_cast<int>(i),
                             i >= own               ? html::Stroke::dashed
                             : is_traced(orbits[i]) ? html::Stroke::solid
                                                    : html::Stroke::dots};
    for (auto* series : {&above, &aside, &distance}) series->push_back(empty);
    for (const auto& [time, position] : orbits[i].points) {
      const std::array<double, 3> centre = host_centre_at(plan, time);
      const double x = position[0] - centre[0], y = position[1] - centre[1];
      const double z = position[2] - centre[2], r = std::hypot(x, y, z);
      if (i < own) reach = std::max(reach, r);
      distance.back().points.push_back({time * words.time_factor, r});
      if (r > 2 * reach) continue;  // Or the orbits would be too small to see.
      above.back().points.push_back({x, y});
      aside.back().points.push_back({x, z});
    }
  }
  const auto axis = [&](const char* name) {
    return html::Axis{html::with_unit(name, words.length)};
  };
  const html::Series centre{"", {{0, 0}}, html::kGrey};
  above.push_back(centre);
  aside.push_back(centre);
  const bool has_host = !plan.config.external.empty();
  return html::section(
      title, html::card("From above", html::plan_view(axis("x"), axis("y"), above),
                        has_host ? "About the centre of the host, which is the grey dot."
                                 : "About the input's origin, which is the grey dot.") +
                 html::card("From the side", html::plan_view(axis("x"), axis("z"), aside)) +
                 html::card("Distance", html::plot(words.time_axis(),
                                                   {html::with_unit("distance", words.length),
                                                    html::Scale::log},
                                                   distance)));
}

}  // namespace gpusim
