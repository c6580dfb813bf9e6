#include "io/input/gadget/swift_neutrinos.hpp"

#include <algorithm>
#include <cmath>

namespace gpusim {

void read_swift_neutrinos(const hdf5::Group& cosmology, FileFacts& facts) {
  const double omega = cosmology.number("Omega_nu_0").value_or(0);
  if (!(omega > 0)) return;
  const std::vector<double> masses = cosmology.numbers("M_nu_eV");
  std::vector<double> degeneracies = cosmology.numbers("deg_nu");
  degeneracies.resize(masses.size(), 1);
  if (!masses.empty() && std::ranges::max(masses) == 0) {
    facts.omega_radiation = facts.omega_radiation.value_or(0) + omega;
    return;
  }
  facts.omega_neutrinos = omega;

  // Masses that cosmology.m_nu cannot hold are left to the user.
  std::vector<double> each;
  for (std::size_t i = 0; i < masses.size(); ++i) {
    if (!(masses[i] >= 0 && masses[i] <= 2 && degeneracies[i] >= 0 && degeneracies[i] < 4)) return;
    if (masses[i] > 0) each.insert(each.end(), std::lround(degeneracies[i]), masses[i]);
  }
  if (each.empty() || each.size() > 3) return;
  facts.cosmology.m_nu = each;
  const auto t_cmb = cosmology.number("T_CMB_0 [K]"), n_eff = cosmology.number("N_eff");
  if (t_cmb > 0.0 && n_eff) {
    facts.cosmology.t_cmb = t_cmb;
    facts.cosmology.n_eff = n_eff;
  }
}

}  // namespace gpusim
