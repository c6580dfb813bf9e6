#include "sim/cosmology/linear_theory.hpp"

#include <cmath>
#include <numeric>

#include "io/cgs.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/eisenstein_hu.hpp"
#include "sim/cosmology/neutrino_response.hpp"
#include "sim/cosmology/sigma8.hpp"
#include "sim/cosmology/tabulated_spectrum.hpp"

namespace gpusim {
namespace {

LinearTheory::Curve table_or_fit(const LinearTheory& linear) {
  if (linear.table) return [table = linear.table](double k) { return table->power(k); };
  // An input may leave omega_b at a default that is too large for its omega_m.
  Cosmology cosmology = linear.cosmology;
  if (cosmology.omega_b >= cosmology.omega_m) cosmology.omega_b = cosmology.omega_m / 6;
  return [fit = EisensteinHu(cosmology)](double k) { return fit.power(k); };
}

/// Growth is taken to be the same on all scales by a table since its own redshift, and by the fit
/// at all times; so the neutrinos' part is added here.
LinearTheory::Curve with_neutrino_growth(const LinearTheory& linear) {
  const double since = linear.table ? 1 / (1 + linear.table_redshift) : 1e-4;
  return [given = table_or_fit(linear), today = linear.neutrinos->extra_growth(1),
          then = linear.neutrinos->extra_growth(since)](double k) {
    return given(k) * std::pow(today(k) / then(k), 2);
  };
}

/// P(k) at z = 0, in Mpc/h.
LinearTheory::Curve spectrum_in_mpc(const LinearTheory& linear) {
  if (!linear.neutrinos) return table_or_fit(linear);
  LinearTheory::Curve shape = with_neutrino_growth(linear);
  if (linear.table && !linear.is_normalised) return shape;
  const double scale =
      std::pow(linear.neutrinos_on_sigma8(linear.cosmology.sigma8_is_of_matter), -2);
  return [shape, scale](double k) { return scale * shape(k); };
}

}  // namespace

LinearTheory::Curve LinearTheory::spectrum_today() const {
  return [power = spectrum_in_mpc(*this), unit = length_unit](double k) {
    return power(k / unit) / (unit * unit * unit);
  };
}

LinearTheory::Curve LinearTheory::neutrino_growth(double from, double to) const {
  if (!neutrinos) return [](double /*k*/) { return 1.0; };
  return [before = neutrinos->extra_growth(from), after = neutrinos->extra_growth(to),
          unit = length_unit](double k) { return after(k / unit) / before(k / unit); };
}

LinearTheory::Curve LinearTheory::matter_over_particles(double a) const {
  if (!neutrinos) return [](double /*k*/) { return 1.0; };
  const double at_rest = std::reduce(cosmology.m_nu.begin(), cosmology.m_nu.end()) *
                         cosmology.omega_per_electronvolt();
  return [gain = neutrinos->gain(a), share = cosmology.omega_m / (cosmology.omega_m + at_rest),
          unit = length_unit](double k) { return std::pow(share * gain(k / unit), 2); };
}

double LinearTheory::neutrinos_on_sigma8(bool of_matter) const {
  if (!neutrinos) return 1;
  const auto power = [&, shape = with_neutrino_growth(*this), all = matter_over_particles(1)](
                         double k) { return shape(k) * (of_matter ? all(k * length_unit) : 1); };
  return std::sqrt(sigma8_squared(power, 1e-3, 10) / sigma8_squared(table_or_fit(*this), 1e-3, 10));
}

std::vector<double> LinearTheory::variances(double box, double a, int largest) const {
  const Background background(cosmology);
  const double growth = background.growth(a).first / background.growth(1).first;
  const double box_mpc = box * length_unit;
  const double fundamental = 2 * M_PI / box_mpc;
  const Curve power = spectrum_in_mpc(*this);
  const double scale = growth * growth / std::pow(box_mpc, 3);
  const Curve extra = neutrino_growth(1, a);
  std::vector<double> of_modes(largest + 1);
#pragma omp parallel for if (largest > 4096)
  for (int squared = 1; squared <= largest; ++squared) {
    of_modes[squared] = scale * power(fundamental * std::sqrt(squared)) *
                        std::pow(extra(2 * M_PI / box * std::sqrt(squared)), 2);
  }
  return of_modes;
}

double length_unit_in_mpc(const Universe& universe) {
  return universe.units ? universe.units->length_cm / cgs::megaparsec : 1;
}

}  // namespace gpusim
