#include <algorithm>
#include <cmath>

#include "sim/analysis/checks.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/analysis/spectra.hpp"
#include "sim/analysis/survey_sections.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

namespace {

SpectrumSpec spectrum_spec(const OutputConfig& output) {
  return {output.power_mesh.value(), output.multipoles};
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
    context_.clock.time_on_host("initial_spectrum", [&] {
      accept_initial(spectra_->measure(particles));
      return 0;
    });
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
    record(check_growth(std::span<const PowerBin>(grown).first(bins), last.measured, 1), checks_,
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
