#include "sim/plan/survey/spectrum_checks.hpp"

#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/spectrum_shape.hpp"
#include "sim/plan/nearly_equal.hpp"

namespace gpusim {
namespace {

struct Sigma8Range {
  double low, high;
  [[nodiscard]] bool holds(double sigma8) const { return sigma8 >= low && sigma8 <= high; }
};

/// Outside the first, cosmology.sigma8 must confirm a table. Outside the second, it is then named.
constexpr Sigma8Range kUsual{0.55, 1.25};
constexpr Sigma8Range kPlausible{0.3, 2};

/// Empty for a power spectrum.
std::string shape_objection(SpectrumShape shape, const Cosmology& cosmology) {
  switch (shape) {
    case SpectrumShape::power_spectrum:
      break;
    case SpectrumShape::transfer_function:
      return "has the shape of a transfer function, not of P(k); give the matter power spectrum, "
             "or k^n_s T(k)^2 with generate.normalise = true";
    case SpectrumShape::dimensionless:
      return "has the shape of Delta^2 = k^3 P / (2 pi^2), not of P(k); give 2 pi^2 Delta^2 / k^3";
    case SpectrumShape::without_h:
      return fmt::format(
          "turns over at too low a k for omega_m = {:g}, omega_b = {:g} and h = {:g}; if k is in "
          "1/Mpc, give k / h and P h^3, and otherwise put the table's own values in [cosmology]",
          cosmology.omega_m, cosmology.omega_b, cosmology.h);
    case SpectrumShape::nonlinear:
      return "rises above k = 0.2 h/Mpc as a nonlinear spectrum does; give the linear one";
  }
  return {};
}

struct TableJudge {
  const Config& request;
  const LinearTheory& linear;
  TableSigma8 sigma8;
  LatticeModes modes;
  Remarks& remarks;

  const GenerateConfig& generate = *request.generate;
  const Cosmology& cosmology = linear.cosmology;
  std::optional<double> stated = request.cosmology->sigma8;
  double today = cosmology.sigma8_is_of_matter ? sigma8.of_matter : sigma8.of_particles;

  /// The user knows the table's amplitude, which nearly any mistake would have changed.
  bool is_confirmed =
      !generate.normalise && stated && nearly_equal(*stated, today, kSigma8Rounding);

  /// A power law, or a band of modes, is no Boltzmann code's and may have any amplitude.
  bool is_made_up = linear.table->spectral_index() || is_cut_off(linear.table->table());

  void object(const std::string& fault, bool is_users_choice = false) const {
    const std::string line =
        fmt::format("{}: generate.spectrum {}", generate.spectrum_table->string(), fault);
    if (generate.check_spectrum && !is_users_choice && !request.is_resumed)
      refuse("{}; generate.check_spectrum = false takes it as it is", line);
    remarks.warn("{}", line);
  }

  /// Whether its sigma8 means anything.
  [[nodiscard]] bool check_shape() const {
    LinearTheory fit = {cosmology, 1, linear.neutrinos};
    const SpectrumShape shape = recognise_shape(*linear.table, cosmology, fit.spectrum_today());
    constexpr double kNonlinear = 0.5;  // h/Mpc
    if (shape == SpectrumShape::power_spectrum ||
        (shape == SpectrumShape::nonlinear && modes.highest_k < kNonlinear))
      return true;
    object(fmt::format("has sigma8 = {:.4g}, and {}", today, shape_objection(shape, cosmology)),
           is_confirmed);
    return false;
  }

  /// A comment may speak of another redshift than the table's, such as the start's. So it counts
  /// only where the amplitude bears it out.
  [[nodiscard]] bool check_redshift(std::optional<double> named) const {
    if (!named || is_confirmed || nearly_equal(1 + *named, 1 + linear.table_redshift, 1e-3) ||
        !kPlausible.holds(sigma8.given * Background(cosmology).growth_since(1 / (1 + *named))))
      return true;
    object(fmt::format("is for redshift {0:g} by its header or name, and not {1:g}; set "
                       "generate.spectrum_redshift = {0:g}, or else {1:g}",
                       *named, linear.table_redshift),
           request.is_users_choice("generate.spectrum_redshift"));
    return false;
  }

  /// Whether sigma8 is low only because of a cut-off, below which the amplitude is usual.
  [[nodiscard]] bool is_damped() const {
    constexpr double kLongWave = 0.02;  // h/Mpc
    const double undamped =
        cosmology.sigma8 * today / sigma8.given *
        std::sqrt(linear.table->power(kLongWave) / EisensteinHu(cosmology).power(kLongWave));
    return kUsual.holds(undamped) && today < 0.7 * undamped;
  }

  void check_amplitude() const {
    const bool is_free = is_made_up || is_damped();
    constexpr std::string_view kRemedy =
        "set generate.normalise = true to scale it to cosmology.sigma8, or, if it is for another "
        "redshift, generate.spectrum_redshift";
    if (stated && !is_confirmed) {
      const bool is_other_sigma8 = nearly_equal(*stated, sigma8.of_matter, kSigma8Rounding) ||
                                   nearly_equal(*stated, sigma8.of_particles, kSigma8Rounding);
      object(is_other_sigma8
                 ? fmt::format("has sigma8 = {:.4g} today, or {:.4g} with the neutrinos, and "
                               "cosmology.sigma8_of names the wrong one; or the table is of all "
                               "matter, and must be of baryons and cold dark matter",
                               sigma8.of_particles, sigma8.of_matter)
                 : fmt::format("has sigma8 = {:.4g} today, though cosmology.sigma8 = {:g}; leave "
                               "that key out, or {}",
                               today, *stated, kRemedy));
    } else if (today > kLargestSigma8 || (!is_free && !kPlausible.holds(today))) {
      object(fmt::format("has sigma8 = {:.4g} today, which is implausible; {}", today, kRemedy),
             is_confirmed);
    } else if (!is_free && !is_confirmed && !kUsual.holds(today)) {
      object(
          fmt::format("has sigma8 = {0:.4g} today, which is unusual; if that is meant, state "
                      "cosmology.sigma8 = {0:.4g}; if not, {1}",
                      today, kRemedy));
    }
  }

  void check_sampling() const {
    const double error = linear.table->interpolation_error(modes.lowest_k, modes.highest_k);
    if (error <= 0.03 || is_made_up) return;
    object(
        fmt::format("has too few rows: between them, ln P(k) is uncertain by about {:.2g}; give 20 "
                    "rows or more for each factor of ten in k",
                    error));
  }

  /// Perturbed radiation drives the longest waves, and drags the baryons until z = 1000. No growth
  /// factor has either. The error is a fit to CAMB's spectra from z = 20 to 1000.
  void check_epoch(double redshift) const {
    const double error =
        std::pow(1 + redshift, 2) * std::max(1.45e-10 / std::pow(modes.lowest_k, 2), 7.5e-8);
    const bool is_without_radiation = request.cosmology->t_cmb == 0.0;
    const std::optional<double> asked = request.accuracy ? request.accuracy->power : std::nullopt;
    if (error <= std::min(0.01, asked.value_or(1) / 4) || is_made_up || is_without_radiation)
      return;
    object(fmt::format("is for redshift {:g}, when radiation still perturbed the matter, so P(k) "
                       "would end about {:.2g}% off in this box; give a table for redshift 0",
                       redshift, 100 * std::min(error, 0.99)),
           error < 0.05 && !asked && request.is_users_choice("generate.spectrum_redshift"));
  }
};

}  // namespace

void check_coverage(const SpectrumTable& table, LatticeModes modes, const std::string& name) {
  constexpr double kRounding = TabulatedSpectrum::kRounding;
  const auto& [k, power] = table;
  if (k.front() > modes.lowest_k * kRounding || k.back() * kRounding < modes.highest_k) {
    refuse(
        "{}: generate.spectrum covers k = {:g} to {:g} h/Mpc, and this lattice needs {:g} to {:g}",
        name, k.front(), k.back(), modes.lowest_k, modes.highest_k);
  }
  // A spectrum that has died away may underflow. Any other zero would take modes out.
  const double negligible = 1e-8 * std::ranges::max(power);
  for (std::size_t row = 1; row < k.size(); ++row) {
    if (k[row] <= modes.lowest_k * kRounding || k[row - 1] * kRounding >= modes.highest_k) continue;
    const auto [less, more] = std::minmax(power[row - 1], power[row]);
    if (less == 0 && (more > negligible || k[row - 1] <= modes.lowest_k)) {
      refuse("{}: P(k) is 0 at k = {:g} h/Mpc, and this lattice needs {:g} to {:g}", name,
             k[power[row - 1] == 0 ? row - 1 : row], modes.lowest_k, modes.highest_k);
    }
  }
}

void check_spectrum_table(const Config& request, const LinearTheory& linear,
                          std::optional<double> named_redshift, const TableSigma8& sigma8,
                          LatticeModes modes, Remarks& remarks) {
  const TableJudge judge{request, linear, sigma8, modes, remarks};
  if (judge.check_shape() && !linear.is_normalised && judge.check_redshift(named_redshift))
    judge.check_amplitude();
  judge.check_sampling();
  // Under `normalise`, a redshift in the table's header or name counts if its amplitude bears it
  // out.
  const double by_amplitude =
      linear.is_normalised && sigma8.given < 0.1 ? named_redshift.value_or(0) : 0;
  judge.check_epoch(std::max(linear.table_redshift, by_amplitude));
}

}  // namespace gpusim
