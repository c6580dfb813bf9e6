#include "sim/trees/tree_times.hpp"

#include <algorithm>
#include <cmath>

#include "sim/cosmology/background.hpp"

namespace gpusim {
namespace {

/// Of the clock, by the run's time.
double clock_rate(const Plan& plan, double time) {
  const Universe& universe = plan.universe;
  if (universe.cosmology)
    return universe.hubble_constant * Background(*universe.cosmology).expansion_rate(time);
  return std::sqrt(8 * M_PI / 3 * universe.gravitational_constant * plan.labels->total_mass /
                   std::pow(universe.box_size, 3));
}

}  // namespace

double tree_clock(const Plan& plan, double time) {
  return plan.universe.cosmology ? std::log(time) : time * clock_rate(plan, time);
}

double tree_interval(const Plan& plan, const HaloCatalogue& halos) {
  // That suits halos of the virial density at any time. Denser ones halve it.
  double interval = 0.04;
  std::vector<double> crossings;
  for (const Subhalo& subhalo : halos.subhalos.value()) {
    if (subhalo.vmax > 0) crossings.push_back(subhalo.half_mass_radius / subhalo.vmax);
  }
  if (halos.lengths.empty()) return 4 * interval;
  if (crossings.empty()) return interval;
  const auto median = crossings.begin() + std::ssize(crossings) / 2;
  std::ranges::nth_element(crossings, median);
  const double longest = 2 * *median * clock_rate(plan, halos.time);
  for (int halving = 0; halving < 12 && interval > longest; ++halving) interval /= 2;
  return interval;
}

double next_tree_clock(const Plan& plan, double clock, double interval) {
  const double next = interval * std::ceil(clock / interval + 0.25);
  std::vector<double> outputs = plan.config.output.times;
  outputs.push_back(*plan.config.time.end);
  for (const double time : outputs) {
    const double output = tree_clock(plan, time);
    if (output > clock && output < next + interval / 2) return std::max(next, output);
  }
  return next;
}

}  // namespace gpusim
