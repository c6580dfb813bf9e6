#include "sim/analysis/spectrum_checks.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/analysis/result_entries.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/plan/failed_check.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

namespace {

int bins_below_nyquist(const Plan& plan, const PowerSpectrum& spectrum) {
  return static_cast<int>(
      std::min<std::int64_t>(std::ssize(spectrum), (std::llround(plan.per_side()) - 1) / 2));
}

/// Compares the bins for which `asked` is given. Free amplitudes are allowed their scatter.
std::optional<Check> check_initial_spectrum(const PowerSpectrum& measured,
                                            std::span<const double> asked, const Config& config) {
  const bool fixed_amplitudes = config.generate->fixed;
  if (asked.empty()) return std::nullopt;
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
    const double allowed = 0.05 + (fixed_amplitudes ? 0 : 4.5 * std::sqrt(2 / modes));
    if (const double excess = std::abs(std::log(ratio)) / allowed; !(excess <= worst_excess)) {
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
      config, {kStartKeys, "output.power_mesh"},
      fmt::format("the initial spectrum is not the one asked for, but {}: time.start may "
                  "be too late for these particles",
                  worst));
}

/// Of the bins of `linear`, which is the initial spectrum grown by linear theory.
Check check_growth(std::span<const PowerBin> linear, const PowerSpectrum& last,
                   const Config& config) {
  constexpr double kLinear = 0.3;  // The most variance per log k that counts as linear.
  double bins = 0;
  double ratio = 0;
  double coupling = 0;
  for (std::size_t bin = 0; bin < linear.size(); ++bin) {
    const double expected = linear[bin].power;
    const double variance = std::pow(linear[bin].k, 3) * expected / (2 * M_PI * M_PI);
    if (variance > kLinear || !(variance > 1e-12)) break;
    ++bins;
    ratio += last[bin].power / expected;
    coupling += variance / static_cast<double>(linear[bin].modes);
  }
  if (bins == 0) {
    return {
        Verdict::note,
        "growth is not checked: the box has no large modes that are both excited and still linear"};
  }
  ratio /= bins;
  // Smaller modes push a few large ones this way or that, by about their own amplitude.
  const double allowed = 0.03 + 3.5 * std::sqrt(coupling) / bins;
  const std::string fact = fmt::format(
      "the power of the largest modes grew by {:.3f} of what linear theory says, where {:.2g}% "
      "either way is natural",
      ratio, 100 * allowed);
  if (std::abs(ratio - 1) <= allowed) return {Verdict::passed, fact};
  return failed_check(config, {kForceKeys, kStepKeys, kStartKeys},
                      fact +
                          ": take more steps, or bullfrog's, or a finer mesh; or else the "
                          "initial velocities are not those of the growing mode");
}

}  // namespace

void SpectrumChecks::begin(const Spectra& /*spectra*/, const PowerSpectrum& spectrum) {
  const Plan& plan = context_.plan;
  initial_ = spectrum;
  if (!plan.config.generates_lpt()) return;
  const std::vector<double> asked =
      linear_power(plan.input->linear, plan.universe.box_size, *plan.config.time.start, spectrum,
                   bins_below_nyquist(plan, spectrum) / 2);
  if (const auto check = check_initial_spectrum(spectrum, asked, plan.config))
    record(*check, checks_, context_.log);
}

void SpectrumChecks::observe(const Spectra& /*spectra*/, double a, const PowerSpectrum& spectrum) {
  last_ = {a, spectrum, {}};
}

void SpectrumChecks::end() {
  const Plan& plan = context_.plan;
  const Config& config = plan.config;
  const bool at_rest = config.generate && !config.generates_lpt();
  if (initial_.empty() || last_.measured.empty() || config.time.steps == 0 || at_rest) return;
  const Background background(*plan.universe.cosmology);
  const double start = *config.time.start;
  const double growth = background.growth(last_.time).first / background.growth(start).first;
  const auto extra = plan.input->linear.neutrino_growth(start, last_.time);
  // Nearer their Nyquist frequency, particles do not grow as a fluid does.
  PowerSpectrum grown = initial_;
  grown.resize(std::min(4, (bins_below_nyquist(plan, initial_) + 1) / 8));
  for (PowerBin& bin : grown) bin.power *= std::pow(growth * extra(bin.k), 2);
  record(check_growth(grown, last_.measured, config), checks_, context_.log);
}

void SpectrumChecks::save(Entries& entries) const { entries["checks"] = checks_; }

void SpectrumChecks::load(const Entries& entries) {
  load_entry(entries, "initial", initial_);
  load_entry(entries, "checks", checks_);
}

}  // namespace gpusim
