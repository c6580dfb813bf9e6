#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/analysis/spectra.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

namespace {

SpectrumSpec spectrum_spec(const OutputConfig& output) {
  return {output.power_mesh.value(), output.multipoles};
}

/// Compares the bins for which `asked` is given. Free amplitudes are allowed their scatter.
std::optional<Check> check_initial_spectrum(const PowerSpectrum& measured,
                                            std::span<const double> asked, bool fixed_amplitudes) {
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
  return Check{Verdict::warning,
               fmt::format("the initial spectrum is not the one asked for, but {}: time.start may "
                           "be too late for these particles",
                           worst)};
}

/// Of the bins of `linear`, which is the initial spectrum grown by linear theory.
Check check_growth(std::span<const PowerBin> linear, const PowerSpectrum& last) {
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
  return {Verdict::warning, fact +
                                ": take more steps, or bullfrog's, or a finer mesh; or else the "
                                "initial velocities are not those of the growing mode"};
}

/// The report's section on the multipoles, beside Kaiser's.
std::string multipole_section(const Plan& plan, const SpectrumResult& spectrum) {
  if (!plan.config.output.multipoles) return {};
  const html::Wording words(plan.universe);
  const double smooth_rate =
      Background(plan.universe.cosmology.value()).growth(spectrum.time).first_rate;
  const auto extra = plan.input->linear.neutrino_growth(spectrum.time / 1.01, spectrum.time);
  constexpr std::array kNames{"monopole", "quadrupole", "hexadecapole"};
  std::vector<html::Series> lines;
  for (int pole = 0; pole < 3; ++pole) {
    html::Series measured{kNames[pole], {}, pole}, kaiser{"", {}, pole, html::Stroke::dashed};
    for (std::size_t i = 0; i < spectrum.linear.size(); ++i) {
      const PowerBin& bin = spectrum.measured[i];
      const double f = smooth_rate + std::log(extra(bin.k)) / std::log(1.01);
      const std::array factors{1 + 2 * f / 3 + f * f / 5, 4 * f / 3 + 4 * f * f / 7,
                               8 * f * f / 35};
      measured.points.push_back({bin.k, bin.k * bin.multipoles.value().at(pole)});
      kaiser.points.push_back({bin.k, bin.k * factors[pole] * spectrum.linear[i]});
    }
    lines.insert(lines.end(), {measured, kaiser});
  }
  return html::section(
      "Redshift space",
      html::card(
          "Multipoles at " + words.moment(spectrum.time),
          html::plot({fmt::format("k, in 1/{}", words.base()), html::Scale::log},
                     {fmt::format("k P(k), in {}²", words.base())}, lines),
          "Along z. Dashed: Kaiser's, from linear theory. The first shells have too few directions "
          "for a hexadecapole, and motions in halos damp the small scales."));
}

/// Writes the power spectra, and holds a comoving run's to linear theory.
class SpectrumObserver final : public RunObserver {
 public:
  explicit SpectrumObserver(const ObserverContext& context)
      : context_(context), plan_(context.plan), results_{kKeptResults} {}

  void allocate(std::int64_t capacity, Scratch scratch) override {
    spectra_.emplace(plan_, spectrum_spec(plan_.config.output), capacity, context_.device, scratch);
  }

  void begin(const ParticleStore& particles) override {
    // Without steps, the one output is the initial state.
    if (!plan_.universe.cosmology || plan_.config.time.steps == 0) return;
    context_.clock.time_on_host("initial_spectrum",
                                [&] { accept_initial(spectra_->measure(particles)); });
  }

  [[nodiscard]] Need need(const Moment& moment) const override {
    if (!moment.output) return Need::nothing;
    return plan_.config.output.multipoles ? Need::phase_space : Need::positions;
  }

  void observe(const Readout& seen) override {
    const double time = seen.moment.output->time;
    PowerSpectrum spectrum;
    context_.clock.time_on_host("power_spectrum", [&] {
      spectrum = spectra_->measure(seen.source, time);
      if (plan_.ranks().is_first())
        write_power(context_.files->to_write(kPowerFiles, seen.moment.output->index), spectrum);
      return spectra_->least_bytes(seen.source.particles->count());
    });
    if (plan_.universe.cosmology && initial_.empty()) accept_initial(spectrum);
    results_.add({time, spectrum, linear_theory(time, spectrum)});
  }

  void end() override {
    const Config& config = plan_.config;
    const bool at_rest = config.generate && !config.generates_lpt();
    if (initial_.empty() || config.time.steps == 0 || at_rest) return;
    const SpectrumResult& last = results_.latest();
    // Nearer their Nyquist frequency, particles do not grow as a fluid does.
    const int bins = std::min(4, (resolved_bins(last.measured) + 1) / 8);
    const PowerSpectrum grown = grown_to(last.time);
    record(check_growth(std::span<const PowerBin>(grown).first(bins), last.measured), checks_,
           context_.log);
  }

  void save(Entries& entries) override {
    entries = {{"initial", initial_},
               {"results", results_},
               {"checks", checks_},
               {"linear_source", linear_source()}};
  }

  void load(const Entries& entries) override {
    load_entry(entries, "initial", initial_);
    load_entry(entries, "results", results_);
    load_entry(entries, "checks", checks_);
  }

  void report(Results& results) const override {
    results.analyses.spectra = results_.items();
    results.analyses.linear_source = linear_source();
    results.add(checks_);
    if (!results_.empty())
      results.analyses.sections.push_back(multipole_section(plan_, results_.latest()));
  }

 private:
  /// Particles that come with no spectrum of their own stand for the one that they start with.
  [[nodiscard]] bool grows_own_spectrum() const {
    return !plan_.config.generates_lpt() && plan_.config.time.steps != 0;
  }

  [[nodiscard]] std::string linear_source() const {
    const Config& config = plan_.config;
    if (grows_own_spectrum()) return "the particles' own spectrum at the start";
    return config.generates_lpt() && config.generate->spectrum_table
               ? config.generate->spectrum_table->filename().string()
               : "Eisenstein and Hu's fit for the config's cosmology";
  }

  void accept_initial(const PowerSpectrum& spectrum) {
    initial_ = spectrum;
    const Config& config = plan_.config;
    if (!config.generates_lpt()) return;
    const std::vector<double> asked =
        linear_power(plan_.input->linear, plan_.universe.box_size, *config.time.start, spectrum,
                     resolved_bins(spectrum) / 2);
    if (const auto check = check_initial_spectrum(spectrum, asked, config.generate->fixed)) {
      record(*check, checks_, context_.log);
    }
  }

  [[nodiscard]] std::vector<double> linear_theory(double time,
                                                  const PowerSpectrum& measured) const {
    if (!plan_.universe.cosmology) return {};
    const int bins = resolved_bins(measured);
    if (!grows_own_spectrum())
      return linear_power(plan_.input->linear, plan_.universe.box_size, time, measured, bins);
    const PowerSpectrum grown = grown_to(time);
    std::vector<double> power(bins);
    for (int bin = 0; bin < bins; ++bin) power[bin] = grown[bin].power;
    return power;
  }

  /// The initial spectrum, by linear theory.
  [[nodiscard]] PowerSpectrum grown_to(double time) const {
    const Background background(*plan_.universe.cosmology);
    const double start = *plan_.config.time.start;
    const double growth = background.growth(time).first / background.growth(start).first;
    const auto extra = plan_.input->linear.neutrino_growth(start, time);
    PowerSpectrum grown = initial_;
    for (PowerBin& bin : grown) bin.power *= std::pow(growth * extra(bin.k), 2);
    return grown;
  }

  /// Those below the particles' Nyquist frequency.
  [[nodiscard]] int resolved_bins(const PowerSpectrum& spectrum) const {
    return static_cast<int>(std::min<std::int64_t>(
        std::ssize(spectrum), (std::llround(context_.plan.per_side()) - 1) / 2));
  }

  ObserverContext context_;
  const Plan& plan_;
  std::optional<Spectra> spectra_;
  PowerSpectrum initial_;  ///< Of a comoving run.
  EvenSample<SpectrumResult> results_;
  std::vector<Check> checks_;
};

void check_spectra(const Plan& plan) {
  if (plan.config.output.multipoles) require_redshift_space(plan.universe);
}

ObserverKind::Bytes bytes_of_spectra(const Plan& plan, std::int64_t capacity) {
  if (!plan.config.output.power_spectrum) return {};
  const SpectrumMeter::Spec spec = meter_spec(plan, spectrum_spec(plan.config.output), capacity);
  return {plan.problem.ranks.are_several() ? SpectrumMeter::exchange_bytes(spec) : 0,
          SpectrumMeter::scratch_bytes(spec)};
}

std::unique_ptr<RunObserver> make_spectrum_observer(const ObserverContext& context) {
  if (context.files == nullptr || !context.plan.config.output.power_spectrum) return nullptr;
  return std::make_unique<SpectrumObserver>(context);
}

const ObserverRegistration spectrum_observer_registration({.name = "spectra",
                                                           .turn = 20,
                                                           .check = check_spectra,
                                                           .bytes = bytes_of_spectra,
                                                           .make = make_spectrum_observer});

}  // namespace

}  // namespace gpusim
