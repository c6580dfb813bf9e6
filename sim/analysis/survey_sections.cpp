#include "sim/analysis/survey_sections.hpp"

#include <cmath>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/plot.hpp"
#include "io/report/run_sections.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/sigma8.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {
namespace {

/// dn / dlog10 M at 200 times the mean density, by Tinker et al. (2008), in the run's units.
std::function<double(double mass)> tinker_function(const Plan& plan, double a) {
  const Background background(plan.universe.cosmology.value());
  const double density = plan.labels->total_mass / std::pow(plan.universe.box_size, 3);
  const auto sigma = [=, power = plan.input->linear.spectrum_today(),
                      extra = plan.input->linear.neutrino_growth(1, a),
                      growth =
                          background.growth(a).first / background.growth(1).first](double mass) {
    const double eighth = std::cbrt(mass / (4 * M_PI / 3 * density)) / 8;
    const auto scaled = [&](double k) {
      return power(k / eighth) * std::pow(extra(k / eighth), 2) / std::pow(eighth, 3);
    };
    return growth * std::sqrt(sigma8_squared(scaled, 1e-4, 20));
  };
  const double early = std::max(a, 1 / 3.5);  // The fit's evolution stops at z = 2.5.
  return [=](double mass) {
    const double s = sigma(mass), slope = std::log(s / sigma(1.1 * mass)) / std::log10(1.1);
    const double shape =
        std::pow(s / (2.57 * std::pow(early, 0.0107)), -1.47 * std::pow(early, 0.06)) + 1;
    return 0.186 * std::pow(early, 0.14) * shape * std::exp(-1.19 / (s * s)) * density / mass *
           slope;
  };
}

}  // namespace

std::string interior_section(const Plan& plan, const HaloResult& halos) {
  const html::Wording words(plan.universe);
  const double cell = std::pow(plan.universe.box_size, 3) / HaloResult::kBinsPerDecade;
  const auto series_of = [&](const std::vector<HaloResult::Bin>& bins) {
    html::Series series{words.moment(halos.time), {}, 0, html::Stroke::dotted_line};
    for (const HaloResult::Bin& bin : bins)
      series.points.push_back(
          {bin.mass * words.mass_factor, static_cast<double>(bin.halos) / cell});
    return series;
  };
  html::Series theory{"Tinker et al. (2008)", {}, 1, html::Stroke::dashed};
  if (!halos.sphere_bins.empty() && !plan.input->halo_linking) {
    const auto expected = tinker_function(plan, halos.time);
    for (const HaloResult::Bin& bin : halos.sphere_bins)
      theory.points.push_back({bin.mass * words.mass_factor, expected(bin.mass)});
  }
  const html::Axis counts{fmt::format("dn/dlog₁₀M, in 1/{}³", words.base()), html::Scale::log};
  return html::section(
      "Inside the halos",
      html::card("Spherical masses",
                 html::plot({"M200m, in " + words.mass, html::Scale::log}, counts,
                            {series_of(halos.sphere_bins), theory}),
                 "At 200 times the mean density. Any theory is for the config's linear spectrum.") +
          html::card("Satellites",
                     html::plot({"bound mass, in " + words.mass, html::Scale::log}, counts,
                                {series_of(halos.satellite_bins)}),
                     fmt::format("Of {} subhalos, those that are not their halo's largest.",
                                 html::count(halos.subhalos))));
}

std::string multipole_section(const Plan& plan, const SpectrumResult& spectrum) {
  if (!plan.config.output.multipoles) return {};
  const html::Wording words(plan.universe);
  const double smooth_rate =
      Background(plan.universe.cosmology.value()).growth(spectrum.time).first_rate;
  const auto extra = plan.input->linear.neutrino_growth(spectrum.time / 1.01, spectrum.time);
  constexpr std::array kNames{"monopole", "quadrupole", "hexadecapole"};
  std::vector<html::Series> lines;
  for (int pole = 0; pole < 3; ++pole) {
    html::Series measured{kNames[pole], {}, pole}, kaiser{"", {}, pole, html::Stroke::dashed};
    for (std::size_t i = 0; i < spectrum.linear.size(); ++i) {
      const PowerBin& bin = spectrum.measured[i];
      const double f = smooth_rate + std::log(extra(bin.k)) / std::log(1.01);
      const std::array factors{1 + 2 * f / 3 + f * f / 5, 4 * f / 3 + 4 * f * f / 7,
                               8 * f * f / 35};
      measured.points.push_back({bin.k, bin.k * bin.multipoles.value().at(pole)});
      kaiser.points.push_back({bin.k, bin.k * factors[pole] * spectrum.linear[i]});
    }
    lines.insert(lines.end(), {measured, kaiser});
  }
  return html::section(
      "Redshift space",
      html::card(
          "Multipoles at " + words.moment(spectrum.time),
          html::plot({fmt::format("k, in 1/{}", words.base()), html::Scale::log},
                     {fmt::format("k P(k), in {}²", words.base())}, lines),
          "Along z. Dashed: Kaiser's, from linear theory. The first shells have too few directions "
          "for a hexadecapole, and motions in halos damp the small scales."));
}

}  // namespace gpusim
