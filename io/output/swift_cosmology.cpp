#include "io/output/swift_cosmology.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gpusim {
namespace {

std::vector<double> massive_neutrinos(const Cosmology& cosmology) {
  std::vector<double> masses(cosmology.m_nu.begin(), cosmology.m_nu.end());
  std::erase(masses, 0.0);
  return masses;
}

/// SWIFT's N_ur.
double massless_neutrinos(const Cosmology& cosmology) {
  return cosmology.t_cmb > 0 ? std::max(cosmology.n_eff - cosmology.massive_species(), 0.0) : 0;
}

}  // namespace

void write_swift_cosmology(const hdf5::Group& group, const Universe& universe) {
  const auto write = [&](const char* name, auto value) {
    group.write_array(name, std::array{value});
  };
  const Cosmology& cosmology = universe.cosmology.value();
  write("h", cosmology.h);
  write("H0 [internal units]", universe.hubble_constant * cosmology.h);
  write("Omega_m", cosmology.omega_m);
  write("Omega_b", cosmology.omega_b);
  write("Omega_cdm", cosmology.omega_m - cosmology.omega_b);
  write("Omega_lambda", cosmology.omega_lambda);
  write("Omega_r", cosmology.omega_radiation());
  write("Omega_k", cosmology.omega_curvature());
  write("Omega_nu_0", cosmology.neutrinos(1).density);
  write("w_0", cosmology.w0);
  write("w_a", cosmology.wa);

  const std::vector<double> masses = massive_neutrinos(cosmology);
  if (cosmology.t_cmb == 0 && masses.empty()) return;
  // swiftsimio takes the neutrinos' temperature from the CMB's. It refuses a file in which the
  // whole parts of N_eff and of N_ur differ by more than the number of masses.
  const double n_eff = massless_neutrinos(cosmology) + cosmology.massive_species();
  const auto count = static_cast<int>(masses.size());
  write("T_CMB_0 [K]", cosmology.t_cmb > 0 ? cosmology.t_cmb : kMeasuredTemperature);
  write("N_eff", n_eff);
  write("N_ur", std::max(massless_neutrinos(cosmology), std::floor(n_eff) - count));
  write("N_nu", count);
  if (masses.empty()) return;
  write("T_nu_0 [eV]", cosmology.neutrino_temperature());
  group.write_array("M_nu_eV", masses);
  group.write_array("deg_nu", std::vector(masses.size(), 1.0));
}

void write_swift_cosmology_parameters(const hdf5::Group& group, const Cosmology& cosmology,
                                      double a) {
  const auto write = [&](const std::string& name, double value) {
    group.write_text("Cosmology:" + name, fmt::to_string(value));
  };
  write("h", cosmology.h);
  write("a_begin", a);
  write("Omega_cdm", cosmology.omega_m - cosmology.omega_b);
  write("Omega_b", cosmology.omega_b);
  write("Omega_lambda", cosmology.omega_lambda);
  write("w_0", cosmology.w0);
  write("w_a", cosmology.wa);

  // SWIFT takes N_ur or Omega_r, and never both. Wherever it has neutrinos and Omega_r is 0, it
  // adds photons of the measured temperature, so a token stands for none.
  constexpr double kTokenRadiation = 1e-30;
  const std::vector<double> masses = massive_neutrinos(cosmology);
  const double n_ur = massless_neutrinos(cosmology);
  if (cosmology.t_cmb == kMeasuredTemperature && (n_ur > 0 || !masses.empty())) {
    write("N_ur", n_ur);
  } else {
    write("Omega_r", std::max(cosmology.omega_radiation(), masses.empty() ? 0 : kTokenRadiation));
  }
  write("N_nu", static_cast<double>(masses.size()));
  if (masses.empty()) return;
  constexpr double kKelvinPerElectronvolt = 11604.518;
  write("T_nu_0", cosmology.neutrino_temperature() * kKelvinPerElectronvolt);
  group.write_text("Cosmology:M_nu_eV", fmt::format("{}", masses));
  group.write_text("Cosmology:deg_nu", fmt::format("{}", std::vector(masses.size(), 1)));
}

}  // namespace gpusim
