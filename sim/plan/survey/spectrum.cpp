#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"
#include "kernels/initial/generate.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/neutrino_response.hpp"
#include "sim/cosmology/tabulated_spectrum.hpp"
#include "sim/plan/survey/six_digits.hpp"
#include "sim/plan/survey/spectrum_checks.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

LatticeModes lattice_modes(const GenerateConfig& generate, const Universe& universe) {
  const double fundamental = 2 * M_PI / (universe.box_size * length_unit_in_mpc(universe));
  LptSpec lattice;
  lattice.per_side = static_cast<int>(generate.per_side);
  return {fundamental, fundamental * std::sqrt(3.0) * lattice.highest_wave_number()};
}

/// generate.spectrum_redshift, or else that in CLASS's header.
double redshift_of_table(const Config& request, const SpectrumFile& file) {
  const GenerateConfig& generate = *request.generate;
  const double given = generate.spectrum_redshift;
  if (!file.redshift || !file.redshift->is_certain) return given;
  const double stated = file.redshift->value;
  if (given == 0 && !request.gives("generate.spectrum_redshift")) return stated;
  if (!generate.normalise && !nearly_equal(1 + stated, 1 + given, 1e-3)) {
    refuse(
        "{0}: the header says that the table is for redshift {1:g}, not {2:g}; set "
        "generate.spectrum_redshift = {1:g}",
        generate.spectrum_table->string(), stated, given);
  }
  return given;
}

SpectrumTable in_units_with_h(const SpectrumFile& file, const Config& request, Remarks& remarks) {
  SpectrumTable table = file.table;
  if (!file.k_lacks_h && !file.power_lacks_h) return table;
  const std::optional<double> h = request.cosmology->h;
  if (!h) {
    refuse("cosmology.h: missing; the titles of {} give other units than h/Mpc and (Mpc/h)^3",
           request.generate->spectrum_table->string());
  }
  for (double& k : table.k) k /= file.k_lacks_h ? *h : 1;
  for (double& power : table.power) power *= file.power_lacks_h ? std::pow(*h, 3) : 1;
  remarks.note("the spectrum's titles give units without h; it is converted with h = {:g}", *h);
  return table;
}

/// Whether a sigma8 that the config does not explain is the table's for all matter. One that the
/// table is to be scaled to may lie near that by chance, so it must lie nearer.
bool states_sigma8_of_matter(const Config& request, const TableSigma8& sigma8) {
  const std::optional<double> stated = request.cosmology->sigma8;
  return stated && !request.cosmology->sigma8_of && !request.gives("cosmology.sigma8_of") &&
         std::abs(*stated - sigma8.of_matter) < std::abs(*stated - sigma8.of_particles) &&
         nearly_equal(*stated, sigma8.of_matter,
                      request.generate->normalise ? 0.003 : kSigma8Rounding);
}

/// Reads and checks generate.spectrum, and scales it to z = 0 or to sigma8.
LinearTheory with_table(LinearTheory linear, const Config& request, const Universe& universe,
                        Remarks& remarks) {
  const GenerateConfig& generate = *request.generate;
  Cosmology& cosmology = linear.cosmology;
  const std::string name = generate.spectrum_table->string();
  const SpectrumFile file = read_spectrum_file(*generate.spectrum_table);
  const auto spectrum =
      std::make_shared<TabulatedSpectrum>(in_units_with_h(file, request, remarks), cosmology);
  const LatticeModes modes = lattice_modes(generate, universe);
  check_coverage(spectrum->table(), modes, name);
  linear.table = spectrum;
  linear.table_redshift = redshift_of_table(request, file);
  linear.is_normalised = generate.normalise;

  const double own = spectrum->sigma8();
  if (!std::isnormal(own)) refuse("{}: generate.spectrum has sigma8 = {}", name, own);
  const double grown = own * Background(cosmology).growth_since(1 / (1 + linear.table_redshift));
  const TableSigma8 sigma8{own, grown * linear.neutrinos_on_sigma8(false),
                           grown * linear.neutrinos_on_sigma8(true)};
  if (states_sigma8_of_matter(request, sigma8)) {
    cosmology.sigma8_is_of_matter = true;
    remarks.note("cosmology.sigma8 is the table's for all matter, so sigma8_of = \"matter\"");
  }
  check_spectrum_table(request, linear,
                       file.redshift ? std::optional(file.redshift->value) : std::nullopt, sigma8,
                       modes, remarks);

  spectrum->multiply_power(std::pow((generate.normalise ? cosmology.sigma8 : grown) / own, 2));
  if (!generate.normalise) {
    const double today = cosmology.sigma8_is_of_matter ? sigma8.of_matter : sigma8.of_particles;
    cosmology.sigma8 = std::min(to_six_digits(today), kLargestSigma8);
  }
  std::string line = fmt::format("spectrum: {} rows", file.table.k.size());
  if (const auto index = spectrum->spectral_index()) line += fmt::format(" of k^{:.3g}", *index);
  line += fmt::format(", with sigma8 = {:.4g}", own);
  if (generate.normalise) {
    line += fmt::format("; normalised to {:.4g}", cosmology.sigma8);
  } else if (linear.table_redshift != 0) {
    line += fmt::format(" at redshift {:g}, and {:.4g} today", linear.table_redshift,
                        sigma8.of_particles);
  }
  if (linear.neutrinos && !generate.normalise)
    line += fmt::format("; that of all matter is {:.4g}", sigma8.of_matter);
  remarks.note("{}", line);
  return linear;
}

}  // namespace

bool table_implies_radiation(const Config& request) {
  // Without radiation, P(k) would end too high by 4e-4 times the table's redshift.
  constexpr double kLatest = 3;
  if (!request.generates_lpt() || !request.generate->spectrum_table || request.generate->normalise)
    return false;
  const SpectrumFile file = read_spectrum_file(*request.generate->spectrum_table);
  return redshift_of_table(request, file) > kLatest &&
         !TabulatedSpectrum(file.table, {}).spectral_index();
}

LinearTheory resolve_linear_theory(const Config& request, const Universe& universe,
                                   Remarks& remarks) {
  LinearTheory linear{universe.cosmology.value(), length_unit_in_mpc(universe)};
  const Cosmology& cosmology = linear.cosmology;
  if (cosmology.has_massive_neutrinos())
    linear.neutrinos = std::make_shared<const NeutrinoResponse>(cosmology);
  if (!request.generates_lpt()) return linear;
  if (request.generate->spectrum_table) return with_table(linear, request, universe, remarks);
  if (request.generate->spectrum_redshift != 0)
    remarks.warn("generate.spectrum_redshift has no effect without a table");
  if (cosmology.t_cmb > 0 &&
      !nearly_equal(Cosmology{.t_cmb = cosmology.t_cmb, .n_eff = cosmology.n_eff}.omega_radiation(),
                    Cosmology{.t_cmb = kMeasuredTemperature}.omega_radiation(), 0.02)) {
    constexpr std::string_view kFault =
        "the Eisenstein-Hu fit has the shape of the usual radiation, not of cosmology.t_cmb and "
        "cosmology.n_eff; give a table as generate.spectrum";
    if (!request.is_users_choice("generate.spectrum") && !request.is_resumed)
      refuse("{}, or set it to \"eisenstein_hu\" to take the fit all the same", kFault);
    remarks.warn("{}", kFault);
  }
  return linear;
}

}  // namespace gpusim
