#include "sim/cosmology/primordial.hpp"

#include <algorithm>
#include <cmath>

#include "sim/cosmology/background.hpp"
#include "sim/cosmology/tabulated_spectrum.hpp"

namespace gpusim {
namespace {

// Wave numbers are in h/Mpc here.

double least_wave_number(const LinearTheory& linear) {
  constexpr double kOutsideHorizon = 1e-5;
  if (!linear.table) return kOutsideHorizon;
  const SpectrumTable& table = linear.table->table();
  const auto first = std::ranges::find_if(table.power, [](double power) { return power > 0; });
  return std::max(table.k.at(first - table.power.begin()), kOutsideHorizon);
}

/// Today's P(k) over T(k)^2. Eisenstein and Hu's T serves where a table begins, but for a power
/// law.
double untransferred_power(const LinearTheory& linear, double k) {
  const bool is_power_law = linear.table && linear.table->spectral_index();
  const double transfer = is_power_law ? 1 : EisensteinHu(linear.cosmology).transfer(k);
  const double unit = linear.length_unit;
  return linear.spectrum_today()(k * unit) * std::pow(unit, 3) / (transfer * transfer);
}

}  // namespace

std::vector<float> potential_amplitudes(const LinearTheory& linear, double box, int largest) {
  constexpr double kHubbleLength = 2997.92458;  // c / H0
  Cosmology all_matter = linear.cosmology;      // On such scales, neutrinos cluster too.
  all_matter.omega_m += all_matter.neutrinos(1).density;
  all_matter.m_nu = {};
  const double pivot = least_wave_number(linear);
  const double density_per_potential = 2 * std::pow(pivot * kHubbleLength, 2) *
                                       Background(all_matter).growth(1).first /
                                       (3 * all_matter.omega_m);
  const double side = box * linear.length_unit;
  const double at_pivot =
      std::sqrt(untransferred_power(linear, pivot) / std::pow(side, 3)) / density_per_potential;
  std::vector<float> amplitudes(largest + 1);
  for (int squared = 1; squared <= largest; ++squared) {
    const double k = 2 * M_PI / side * std::sqrt(squared);
    amplitudes[squared] =
        static_cast<float>(at_pivot * std::pow(k / pivot, linear.cosmology.n_s / 2 - 2));
  }
  return amplitudes;
}

MeasuredTilt tilt_of_table(const LinearTheory& linear) {
  constexpr double kSpan = 3, kLeastUncertainty = 0.003;
  if (const auto index = linear.table->spectral_index()) return {*index, kLeastUncertainty};
  const double k = least_wave_number(linear);
  const double rise = untransferred_power(linear, kSpan * k) / untransferred_power(linear, k);
  // The fit's T departs from the true one as it falls below 1.
  return {std::log(rise) / std::log(kSpan), kLeastUncertainty + std::min(10 * k, 0.1)};
}

}  // namespace gpusim
