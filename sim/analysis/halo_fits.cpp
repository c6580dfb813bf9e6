#include "sim/analysis/halo_fits.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/notation.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/sigma8.hpp"

namespace gpusim {

std::function<double(double mass)> mass_sigma(const Plan& plan, double a) {
  const double density = plan.labels->total_mass / std::pow(plan.universe.box_size, 3);
  return [=, power = plan.input->linear.spectrum_today(),
          extra = plan.input->linear.neutrino_growth(1, a),
          growth = 1 / Background(plan.universe.cosmology.value()).growth_since(a)](double mass) {
    const double eighth = std::cbrt(mass / (4 * M_PI / 3 * density)) / 8;
    const auto scaled = [&](double k) {
      return power(k / eighth) * std::pow(extra(k / eighth), 2) / std::pow(eighth, 3);
    };
    return growth * std::sqrt(sigma8_squared(scaled, 1e-4, 20));
  };
}

namespace {

/// With fewer particles, concentrations and spins are mostly noise.
constexpr int kResolvedMembers = 300;
constexpr double kFitBinsPerDecade = 5;

int fit_bin(double value) {
  return static_cast<int>(std::floor(kFitBinsPerDecade * std::log10(value)));
}
double fit_edge(double bin) { return std::pow(10, bin / kFitBinsPerDecade); }

html::Series measured_series() { return {"This run", {}, 0, html::Stroke::dotted_line}; }
html::Series fit_series(const char* name) { return {name, {}, html::kGrey, html::Stroke::dashed}; }

/// The median c200c of Diemer and Joyce (2019).
double fitted_concentration(const std::function<double(double)>& sigma, double growth_rate,
                            double mass) {
  const double peak = 1.686 / sigma(mass), inner = std::pow(0.41, 3) * mass;
  const double slope = 6 * std::log(sigma(inner / 1.1) / sigma(inner * 1.1)) / std::log(1.21) - 3;
  const double wanted =
      2.45 * (1 + 1.82 * (slope + 3)) / peak * (1 + peak * peak / (3.2 * (1 + 2.3 * (slope + 3))));
  double c = 100;  // From above, this finds the larger of the two roots.
  for (int round = 0; round < 40; ++round)
    c = wanted * std::pow(std::log1p(c) - c / (1 + c), (5 + slope) / 6);
  return c * (1 - 0.21 * (1 - growth_rate));
}

const std::vector<double>& group_property(const HaloCatalogue& halos, const std::string& name) {
  return std::get<std::vector<double>>(
      std::ranges::find(halos.properties, "Group/" + name, &HaloColumn::name)->values);
}

double member_mass(const HaloCatalogue& halos, std::size_t halo) {
  return halos.masses[halo] / static_cast<double>(halos.lengths[halo]);
}

/// Those whose R200c holds enough particles, and no heavy ones.
std::vector<std::size_t> resolved_groups(const HaloCatalogue& halos) {
  const std::vector<double>& contamination = group_property(halos, "GroupContamination");
  std::vector<std::size_t> groups;
  for (std::size_t halo = 0; halo < halos.lengths.size(); ++halo) {
    if (contamination[halo] == 0 &&
        halos.spheres.value()[halo].masses[0] >= kResolvedMembers * member_mass(halos, halo))
      groups.push_back(halo);
  }
  return groups;
}

std::string concentration_card(const Plan& plan, const HaloCatalogue& halos) {
  const std::vector<double>& concentrations = group_property(halos, "GroupConcentration");
  std::map<int, std::vector<double>> bins;
  for (const std::size_t halo : resolved_groups(halos))
    bins[fit_bin(halos.spheres.value()[halo].masses[0])].push_back(concentrations[halo]);
  if (bins.empty()) return {};
  const html::Notation words(plan.universe);
  const auto sigma = mass_sigma(plan, halos.time);
  const double rate = Background(plan.universe.cosmology.value()).growth(halos.time).first_rate;
  html::Series measured = measured_series(), fit = fit_series("Diemer and Joyce (2019)");
  for (auto& [bin, values] : bins) {
    std::ranges::sort(values);
    const double mass = fit_edge(bin + 0.5), median = values[values.size() / 2];
    constexpr double kScatter = 0.37;  // Of ln c.
    measured.points.push_back(
        {mass * words.mass_factor, median, 1.25 * kScatter * median / std::sqrt(values.size())});
    fit.points.push_back({mass * words.mass_factor, fitted_concentration(sigma, rate, mass)});
  }
  return html::card(
      "Concentrations",
      html::plot(words.mass_axis("M200c"), {"median c", html::Scale::from_zero}, {measured, fit}),
      fmt::format("Of spheres with {} particles or more. The fit is for the config's linear "
                  "spectrum.",
                  kResolvedMembers));
}

std::string spin_card(const HaloCatalogue& halos) {
  const std::vector<double>& spins = group_property(halos, "GroupSpin");
  const std::vector<std::size_t> groups = resolved_groups(halos);
  std::map<int, double> counts;
  for (const std::size_t halo : groups) {
    if (spins[halo] > 1e-4) ++counts[fit_bin(spins[halo])];
  }
  if (counts.empty()) return {};
  html::Series measured = measured_series(), fit = fit_series("Bullock et al. (2001)");
  const double weight = kFitBinsPerDecade / static_cast<double>(groups.size());
  for (const auto& [bin, count] : counts)
    measured.points.push_back({fit_edge(bin + 0.5), weight * count, weight * std::sqrt(count)});
  constexpr double kMedian = 0.035, kWidth = 0.5;
  for (int step = -16; step <= 16; ++step) {
    const double x = step / 4.0;
    fit.points.push_back({kMedian * std::exp(kWidth * x),
                          M_LN10 * std::exp(-x * x / 2) / (kWidth * std::sqrt(2 * M_PI))});
  }
  return html::card("Spins",
                    html::plot({"spin λ′", html::Scale::log},
                               {"dP / dlog₁₀ λ′", html::Scale::from_zero}, {measured, fit}),
                    "Within R200c, for the same halos.");
}

/// A bin counts only the hosts in which all of it is resolved.
std::string satellite_card(const HaloCatalogue& halos) {
  const auto least_bin = [&](std::size_t halo) {
    return fit_bin(2.0 * halos.min_members / static_cast<double>(halos.lengths[halo])) + 1;
  };
  std::map<int, double> hosts, satellites;
  const std::vector<Subhalo>& subhalos = halos.subhalos.value();
  for (std::size_t row = 0; row < subhalos.size(); ++row) {
    const std::int64_t halo = subhalos[row].halo;
    if (halos.lengths[halo] < kResolvedMembers) break;
    if (row == 0 || subhalos[row - 1].halo != halo) {
      for (int bin = least_bin(halo); bin < 0; ++bin) ++hosts[bin];
    } else if (const int bin = fit_bin(subhalos[row].mass / halos.masses[halo]);
               bin >= least_bin(halo)) {
      ++satellites[bin];
    }
  }
  html::Series measured = measured_series(), fit = fit_series("Jiang and van den Bosch (2016)");
  for (const auto& [bin, count] : satellites) {
    const double ratio = fit_edge(bin + 0.5), weight = kFitBinsPerDecade / hosts[bin];
    measured.points.push_back({ratio, weight * count, weight * std::sqrt(count)});
    fit.points.push_back(
        {ratio, 0.065 * std::pow(ratio, -0.86) * std::exp(-50 * std::pow(ratio, 4))});
  }
  return html::card("The subhalo mass function",
                    html::plot({"bound mass m over the group's M", html::Scale::log},
                               {"dN / dlog₁₀ (m / M)", html::Scale::log}, {measured, fit}),
                    "Satellites for each host. The fit is for clusters today.");
}

}  // namespace

std::string halo_fit_section(const Plan& plan, const HaloCatalogue& halos) {
  if (!plan.universe.cosmology) return {};
  return html::section(
      "Halos beside published fits",
      (halos.subhalos ? satellite_card(halos) : "") +
          (halos.spheres ? concentration_card(plan, halos) + spin_card(halos) : ""));
}

}  // namespace gpusim
