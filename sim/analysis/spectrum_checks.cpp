#include "sim/analysis/spectrum_checks.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/analysis/result_entries.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/plan/failed_check.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

GPUSIM_ENTRIES(ModeGrowth::Mode, n, orders)
GPUSIM_ENTRIES(ModeGrowth, modes, damping)

namespace {

/// Those by which a user changes what a file's velocities and masses mean.
constexpr KeyNames kReadingKeys =
    "input.velocity input.velocity_convention input.mass input.per_h input.check_mass "
    "input.check_values input.convert_units units.G";

int bins_below_nyquist(const Plan& plan, const PowerSpectrum& spectrum) {
  return static_cast<int>(
      std::min<std::int64_t>(std::ssize(spectrum), (std::llround(plan.per_side()) - 1) / 2));
}

/// The first bins of `asked`, up to any cutoff such as warm dark matter has. Beyond that, the
/// second order of longer modes has more power than the linear spectrum.
std::span<const double> before_cutoff(std::span<const double> asked,
                                      const PowerSpectrum& measured) {
  double peak = 0;
  for (std::size_t bin = 0; bin < asked.size(); ++bin) {
    const double per_log_k = std::pow(measured[bin].k, 3) * asked[bin];
    peak = std::max(peak, per_log_k);
    if (!(per_log_k > peak / 2)) return asked.first(bin);
  }
  return asked;
}

/// Compares the bins for which `asked` is given. Free amplitudes are allowed their scatter.
std::optional<Check> check_initial_spectrum(const PowerSpectrum& measured,
                                            std::span<const double> asked, const Plan& plan) {
  const Config& config = plan.config;
  const bool fixed_amplitudes = config.generate->fixed && !config.generate->noise;
  if (asked.empty()) return std::nullopt;
  // At second order the power grows by about twice the variance, which a small box has from the
  // start. Past 0.1, perturbation theory is no good.
  double variance = 0;
  for (std::size_t bin = 0; bin < asked.size(); ++bin)
    variance +=
        static_cast<double>(measured[bin].modes) * asked[bin] / std::pow(plan.universe.box_size, 3);
  const double most = 1.05 + 3 * std::min(variance, 0.1);
  // Octave by octave, so that the many small modes do not hide a fault in the large ones.
  double worst_excess = -1;
  std::string worst;
  double ratio = 0;
  for (std::size_t first = 0; first < asked.size(); first = 2 * first + 1) {
    const std::size_t end = std::min(2 * first + 1, asked.size());
    double modes = 0;
    ratio = 0;
    for (std::size_t bin = first; bin < end; ++bin) {
      modes += static_cast<double>(measured[bin].modes);
      ratio += static_cast<double>(measured[bin].modes) * measured[bin].power / asked[bin];
    }
    ratio /= modes;
    // The cube root of a chi-square variable is nearly normal, even for 18 modes.
    const double scatter = fixed_amplitudes ? 0 : 6 * std::sqrt(2 / (9 * modes));
    const double allowed = scatter + std::abs(std::cbrt(ratio > 1 ? most : 0.95) - 1);
    if (const double excess = std::abs(std::cbrt(ratio) - 1) / allowed; !(excess <= worst_excess)) {
      worst_excess = excess;
      worst = fmt::format("{:.3f} of it near k = {:.3g}", ratio, measured[(first + end) / 2].k);
    }
  }
  if (worst_excess <= 1) {
    return Check{
        Verdict::passed,
        fmt::format("the initial spectrum is the one asked for{}: {:.3f} of it in the last "
                    "octave up to k = {:.3g}",
                    fixed_amplitudes ? "" : ", within its scatter", ratio,
                    measured[asked.size() - 1].k)};
  }
  return failed_check(
      config, {kStartKeys, "output.power_mesh generate.noise generate.f_nl"},
      fmt::format("the initial spectrum is not the one asked for, but {}: {}", worst,
                  config.generate->noise ? "generate.noise may not be white"
                                         : "time.start may be too late for these particles"));
}

bool has_failed(const Check& check) {
  return check.verdict == Verdict::warning || check.verdict == Verdict::error;
}

bool checks_growth(const Plan& plan) {
  const Config& config = plan.config;
  return plan.universe.cosmology && config.time.steps != 0 &&
         config.gravity.method != GravityMethod::none && (config.input || config.generates_lpt());
}

/// Along a side, of the coarsest among the particles and the spectrum's mesh.
double resolved_side(const Plan& plan) {
  return std::min<double>(std::cbrt(plan.labels->total_mass / plan.input->heaviest_mass),
                          *plan.config.output.power_mesh);
}

/// Nothing where theory cannot tell a fault from mode coupling.
std::optional<Check> check_growth(const Plan& plan, const ModeGrowth& theory,
                                  const LargeModes& measured, double a, double k) {
  constexpr double kLeastError = 0.02;  // In the power, that counts as a failure.
  constexpr double kMostToPass = 0.1;
  constexpr double kMostToFail = 0.3;
  const Config& config = plan.config;
  const Background background(*plan.universe.cosmology);
  const double start = *config.time.start;
  const double growth = background.growth(a).first / background.growth(start).first *
                        plan.input->linear.neutrino_growth(start, a)(k);
  const auto [amplitude, uncertainty] = theory.compare(measured, growth);
  // Under exact forces, a lattice falls behind a fluid by (k / k_Nyquist)^2 / 4 in each e-fold of
  // growth. Twice that is allowed, and less where the force makes up for it.
  const bool is_corrected =
      config.generates_lpt() && (plan.problem.is_corrected || config.corrects_lattice());
  const double of_nyquist = k * plan.universe.box_size / (M_PI * resolved_side(plan));
  const double of_theory =
      2 * uncertainty + (is_corrected ? 0.15 : 0.5) * of_nyquist * of_nyquist * std::log(growth);
  const double allowed =
      of_theory + std::max(kLeastError, config.accuracy ? config.accuracy->power.value_or(0) : 0);
  const double ratio = amplitude * std::abs(amplitude);
  const bool fails = std::abs(ratio - 1) > allowed;
  if (!(of_theory + kLeastError <= (fails ? kMostToFail : kMostToPass))) return std::nullopt;

  const std::string fact = fmt::format(
      "by a = {:.4g}, the power of the largest modes grew by {:.3f} of what perturbation theory "
      "says for these phases, where {:.2g}% either way is allowed",
      a, ratio, 100 * allowed);
  if (!fails) return Check{Verdict::passed, fact};
  return failed_check(
      config, {kForceKeys, kStepKeys, config.input ? kReadingKeys : kStartKeys},
      fmt::format("{}: {}{}", fact,
                  config.time.steps ? "raise time.steps or gravity.mesh" : "lower time.accuracy",
                  config.input ? "; or else the input does not start on the growing mode of this "
                                 "cosmology"
                               : ""));
}

}  // namespace

void SpectrumChecks::begin(const Spectra& spectra, const PowerSpectrum& spectrum) {
  const Plan& plan = context_.plan;
  // The theory's modes must all lie below the Nyquist frequency, and grow as in a fluid.
  if (checks_growth(plan) && resolved_side(plan) > 2.5 * LargeModes::kMost) {
    PowerSpectrum fluid = spectrum;
    fluid.resize(std::min(fluid.size(), static_cast<std::size_t>(0.4 * resolved_side(plan))));
    theory_ = ModeGrowth::from(spectra.large_modes(), fluid, plan.universe.box_size);
  }
  if (!plan.config.generates_lpt()) return;
  const std::vector<double> asked =
      linear_power(plan.input->linear, plan.universe.box_size, *plan.config.time.start, spectrum,
                   bins_below_nyquist(plan, spectrum) / 2);
  if (const auto check = check_initial_spectrum(spectrum, before_cutoff(asked, spectrum), plan))
    record(*check, checks_, context_.log);
}

void SpectrumChecks::observe(const Spectra& spectra, double a, const PowerSpectrum& spectrum) {
  const Plan& plan = context_.plan;
  if (theory_.modes.empty() || a == *plan.config.time.start) return;
  if (!growth_.empty() && has_failed(growth_.front())) return;
  if (const auto check =
          check_growth(plan, theory_, spectra.large_modes(), a, spectrum.front().k)) {
    growth_.clear();
    record(*check, growth_, context_.log);
  }
}

void SpectrumChecks::end() {
  if (!growth_.empty() || !checks_growth(context_.plan)) return;
  growth_ = {{Verdict::note,
              "growth is not checked: at no output time did theory know the box's largest modes to "
              "10%; that takes at least 16^3 particles, and a larger box or an earlier output"}};
}

void SpectrumChecks::save(Entries& entries) const {
  entries.update(Entries{{"checks", checks_}, {"mode_growth", theory_}, {"growth_check", growth_}});
}

void SpectrumChecks::load(const Entries& entries) {
  load_entry(entries, "checks", checks_);
  load_entry(entries, "mode_growth", theory_);
  load_entry(entries, "growth_check", growth_);
}

void SpectrumChecks::report(Results& results) const {
  results.add(checks_);
  results.add(growth_);
}

}  // namespace gpusim
