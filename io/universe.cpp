#include "io/universe.hpp"

#include <algorithm>
#include <cmath>

namespace gpusim {
namespace {

/// Of one massive neutrino: it was not quite decoupled when the electrons annihilated.
constexpr double kSpeciesOfOne = 3.044 / 3;

/// 180 zeta(3) / (7 pi^4): the temperature over the mean energy of a massless neutrino.
constexpr double kOverMeanEnergy = 0.317322;

/// 4 sigma_SB / c^3 over the critical density of h = 1, in 1/K^4.
constexpr double kPhotons = 4.481620e-7;

double neutrinos_per_photon(double species) {
  return species * 7 / 8 * std::pow(4.0 / 11, 4.0 / 3);
}

/// Massive neutrinos have a temperature even in a run that leaves radiation out.
double cmb_temperature(const Cosmology& cosmology) {
  return cosmology.t_cmb > 0 ? cosmology.t_cmb : kMeasuredTemperature;
}

double omega_if_massless(const Cosmology& cosmology) {
  return kPhotons * std::pow(cmb_temperature(cosmology), 4) * neutrinos_per_photon(kSpeciesOfOne) /
         (cosmology.h * cosmology.h);
}

}  // namespace

double Cosmology::massive_species() const {
  return static_cast<double>(std::ranges::count_if(m_nu, [](double m) { return m > 0; })) *
         kSpeciesOfOne;
}

double Cosmology::omega_radiation() const {
  if (t_cmb == 0) return 0;
  return kPhotons * std::pow(t_cmb, 4) *
         (1 + neutrinos_per_photon(std::max(n_eff - massive_species(), 0.0))) / (h * h);
}

double Cosmology::neutrino_temperature() const {
  constexpr double kBoltzmann = 8.617333e-5;  // eV/K
  return kBoltzmann * cmb_temperature(*this) * std::cbrt(4.0 / 11) * std::pow(kSpeciesOfOne, 0.25);
}

double Cosmology::omega_per_electronvolt() const {
  return omega_if_massless(*this) * kOverMeanEnergy / neutrino_temperature();
}

// The fit of Komatsu et al. (2011) to the Fermi-Dirac integral. It is exact in both limits, and
// within 0.4 % between them.
Cosmology::Neutrinos Cosmology::neutrinos(double a) const {
  constexpr double kPower = 1.83;
  Neutrinos all;
  for (const double mass : m_nu) {
    if (mass == 0) continue;
    const double sum = 1 + std::pow(kOverMeanEnergy * mass * a / neutrino_temperature(), kPower);
    const double density = omega_if_massless(*this) / std::pow(a, 4) * std::pow(sum, 1 / kPower);
    all.density += density;
    all.pressure += density / (3 * sum);
  }
  return all;
}

double Cosmology::omega_curvature() const {
  return 1 - omega_m - omega_lambda - omega_radiation() - neutrinos(1).density;
}

}  // namespace gpusim
