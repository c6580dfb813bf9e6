#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"
#include "sim/plan/survey/six_digits.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

constexpr double kMostSpecies = 5;

/// What matter and dark energy leave of the critical density; 0 unless both are known.
double remainder_of(const CosmologyConfig& keys) {
  return keys.omega_m && keys.omega_lambda ? 1 - *keys.omega_m - *keys.omega_lambda : 0;
}

double omega_radiation(double h, double t_cmb, double n_eff) {
  return Cosmology{.h = h, .t_cmb = t_cmb, .n_eff = n_eff}.omega_radiation();
}

/// monofonIC and MUSIC2 record radiation only by taking it off OmegaLambda. A remainder of just
/// 1e-4 may as well come from two values typed with four decimals.
std::optional<double> radiation_of_input(const FileFacts& facts, double h) {
  if (facts.omega_radiation) return facts.omega_radiation;
  constexpr double kSinglePrecision = 2e-7;
  const double remainder = remainder_of(facts.cosmology);
  const bool fits = remainder > 0.97 * omega_radiation(h, kMeasuredTemperature, 0) &&
                    remainder < omega_radiation(h, kMeasuredTemperature, kMostSpecies);
  if (fits && std::abs(remainder - 1e-4) > kSinglePrecision) return remainder;
  return std::nullopt;
}

/// The massive neutrinos' part of n_eff, which no file counts as radiation.
double massive_species(const CosmologyConfig& keys) {
  Cosmology cosmology;
  std::ranges::copy(keys.m_nu, cosmology.m_nu.begin());
  return cosmology.massive_species();
}

double massless_species(const CosmologyConfig& keys) {
  return std::max(keys.n_eff.value_or(0) - massive_species(keys), 0.0);
}

/// The massless neutrinos make up the density. Where they cannot, the temperature does.
void match_density(double omega, double h, CosmologyConfig& keys) {
  const double t_cmb = keys.t_cmb.value_or(kMeasuredTemperature);
  const double photons = omega_radiation(h, t_cmb, 0);
  const double species = (omega - photons) / (omega_radiation(h, t_cmb, 1) - photons);
  if (!keys.n_eff)
    keys.n_eff = to_six_digits(std::clamp(species, 0.0, kMostSpecies) + massive_species(keys));
  if (keys.t_cmb) return;
  keys.t_cmb = to_six_digits(
      t_cmb * std::pow(omega / omega_radiation(h, t_cmb, massless_species(keys)), 0.25));
}

void adopt_radiation(double omega, double h, CosmologyConfig& keys, Remarks& remarks) {
  if (keys.t_cmb != 0.0) match_density(omega, h, keys);
  const double used = omega_radiation(h, *keys.t_cmb, massless_species(keys));
  // A fifth of the usual density changes P(k) by 0.3 % from redshift 49.
  if (nearly_equal(used, omega, 0.2)) {
    remarks.note("the input was made with radiation of density {:.4g}, and is run with it", omega);
  } else {
    remarks.warn(
        "cosmology.t_cmb and cosmology.n_eff give radiation of density {:.4g}, which overrides the "
        "input's {:.4g}; leave them out to run with the input's",
        used, omega);
  }
}

void refuse_possible_radiation(const FileFacts& facts, const CosmologyConfig& keys) {
  constexpr std::string_view kRemedy =
      "set cosmology.t_cmb = 2.7255 if the input was made with radiation, or 0 if not";
  const double remainder = remainder_of(keys);
  if (remainder > 2e-5 && remainder < 3e-4) {
    refuse(
        "cosmology.t_cmb: missing; 1 - omega_m - omega_lambda = {:.3g} may be radiation or "
        "curvature; {}",
        remainder, kRemedy);
  }
  if (facts.writer_assumes_radiation && !facts.cosmology.omega_lambda) {
    refuse(
        "cosmology.t_cmb: missing; the input's writer includes radiation by default, with "
        "n_eff = 2.046, and does not record it; {}",
        kRemedy);
  }
}

}  // namespace

CosmologyConfig with_radiation(CosmologyConfig keys, const FileFacts& stated, bool is_file,
                               Remarks& remarks) {
  const bool has_neutrinos = keys.n_eff || massive_species(keys) > 0;
  // An input that states its temperature leaves nothing to work out.
  if (is_file && !stated.cosmology.t_cmb) {
    const double h = keys.h.value_or(Cosmology{}.h);
    const std::optional<double> omega = radiation_of_input(stated, h);
    if (omega > 0.0) adopt_radiation(*omega, h, keys, remarks);
    if (omega && !keys.t_cmb && !keys.n_eff) keys.t_cmb = 0;
    if (!keys.t_cmb && !has_neutrinos) refuse_possible_radiation(stated, keys);
  }
  if (!keys.t_cmb && has_neutrinos) {
    keys.t_cmb = kMeasuredTemperature;
    remarks.note("assumed: t_cmb = {}, since a universe with neutrinos has radiation", *keys.t_cmb);
  }
  if (keys.t_cmb == 0.0 && keys.n_eff && keys.n_eff != Cosmology{}.n_eff && !stated.cosmology.n_eff)
    remarks.warn("cosmology.n_eff has no effect with cosmology.t_cmb = 0");
  return keys;
}

}  // namespace gpusim
