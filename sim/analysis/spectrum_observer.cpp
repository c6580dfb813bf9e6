#include <algorithm>
#include <cmath>

#include "sim/analysis/checks.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/analysis/spectra.hpp"
#include "sim/analysis/survey_sections.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/engine/observer.hpp"
#include "sim/setup/lpt_spec.hpp"

namespace gpusim {

namespace {

/// Writes the power spectra, and holds a comoving run's to linear theory.
class SpectrumObserver final : public Observer {
 public:
  explicit SpectrumObserver(const ObserverContext& context)
      : context_(context), setup_(context.subject.setup), results_{kKeptResults} {}

  void allocate(std::int64_t capacity, Scratch scratch) override {
    spectra_.emplace(context_.subject, capacity, context_.device, scratch);
  }

  void begin(const ParticleStore& particles) override {
    // Without steps, the one output is the initial state.
    if (!setup_.universe.cosmology || setup_.config.time.steps == 0) return;
    context_.clock.time_on_host("initial_spectrum", [&] {
      accept_initial(spectra_->measure(particles));
      return 0;
    });
  }

  [[nodiscard]] Need need(const Moment& moment) const override {
    if (!moment.output) return Need::nothing;
    return setup_.config.output.multipoles ? Need::phase_space : Need::positions;
  }

  void observe(const Observation& seen) override {
    const double time = seen.moment.output->time;
    PowerSpectrum spectrum;
    context_.clock.time_on_host("power_spectrum", [&] {
      spectrum = spectra_->measure(seen.source, time);
      if (setup_.ranks.is_first())
        write_power(seen.files->to_write(kPowerFiles, seen.moment.output->index), spectrum);
      return Spectra::least_bytes(context_.subject, seen.source.particles->count());
    });
    if (setup_.universe.cosmology && initial_.empty()) accept_initial(spectrum);
    results_.add({time, spectrum, linear_theory(time, spectrum)});
  }

  void end() override {
    const Config& config = setup_.config;
    const bool at_rest = config.generate && !config.generates_lpt();
    if (initial_.empty() || config.time.steps == 0 || at_rest) return;
    const SpectrumResult& last = results_.latest();
    // Nearer their Nyquist frequency, particles do not grow as a fluid does.
    const int bins = std::min(4, (resolved_bins(last.measured) + 1) / 8);
    const PowerSpectrum grown = grown_to(last.time);
    record(check_growth(std::span<const PowerBin>(grown).first(bins), last.measured, 1), checks_,
           context_.log);
  }

  void save(Entries& entries, RunFiles* /*files*/) override {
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
      results.analyses.sections.push_back(multipole_section(setup_, results_.latest()));
  }

 private:
  /// Particles that come with no spectrum of their own stand for the one that they start with.
  [[nodiscard]] bool grows_own_spectrum() const {
    return !setup_.config.generates_lpt() && setup_.config.time.steps != 0;
  }

  [[nodiscard]] std::string linear_source() const {
    const Config& config = setup_.config;
    if (grows_own_spectrum()) return "the particles' own spectrum at the start";
    return config.generates_lpt() && config.generate->spectrum_table
               ? config.generate->spectrum_table->filename().string()
               : "Eisenstein and Hu's fit for the config's cosmology";
  }

  void accept_initial(const PowerSpectrum& spectrum) {
    initial_ = spectrum;
    const Config& config = setup_.config;
    if (!config.generates_lpt()) return;
    const std::vector<double> asked =
        linear_power(setup_, *config.time.start, spectrum, resolved_bins(spectrum) / 2);
    if (const auto check = check_initial_spectrum(spectrum, asked, config.generate->fixed)) {
      record(*check, checks_, context_.log);
    }
  }

  [[nodiscard]] std::vector<double> linear_theory(double time,
                                                  const PowerSpectrum& measured) const {
    if (!setup_.universe.cosmology) return {};
    const int bins = resolved_bins(measured);
    if (!grows_own_spectrum()) return linear_power(setup_, time, measured, bins);
    const PowerSpectrum grown = grown_to(time);
    std::vector<double> power(bins);
    for (int bin = 0; bin < bins; ++bin) power[bin] = grown[bin].power;
    return power;
  }

  /// The initial spectrum, by linear theory.
  [[nodiscard]] PowerSpectrum grown_to(double time) const {
    const Background background(*setup_.universe.cosmology);
    const double start = *setup_.config.time.start;
    const double growth = background.growth(time).first / background.growth(start).first;
    const auto extra = neutrino_growth(setup_, start, time);
    PowerSpectrum grown = initial_;
    for (PowerBin& bin : grown) bin.power *= std::pow(growth * extra(bin.k), 2);
    return grown;
  }

  /// Those below the particles' Nyquist frequency.
  [[nodiscard]] int resolved_bins(const PowerSpectrum& spectrum) const {
    return static_cast<int>(std::min<std::int64_t>(
        std::ssize(spectrum), (std::llround(context_.subject.per_side()) - 1) / 2));
  }

  ObserverContext context_;
  const Setup& setup_;
  std::optional<Spectra> spectra_;
  PowerSpectrum initial_;  ///< Of a comoving run.
  EvenSample<SpectrumResult> results_;
  std::vector<Check> checks_;
};

void resolve_spectra(Setup& setup) {
  check_multipoles(setup);
  OutputConfig& output = setup.config.output;
  if (output.power_spectrum && !output.power_mesh)
    output.power_mesh = default_power_mesh(setup.labels.count);
}

ObserverKind::Bytes bytes_of_spectra(const Subject& subject, std::int64_t capacity) {
  if (!subject.output().power_spectrum) return {};
  const SpectrumMeter::Spec spec = meter_spec(subject, capacity);
  return {subject.problem.ranks.are_several() ? SpectrumMeter::exchange_bytes(spec) : 0,
          SpectrumMeter::scratch_bytes(spec)};
}

std::unique_ptr<Observer> make_spectrum_observer(const ObserverContext& context) {
  if (!context.writes_files || !context.subject.output().power_spectrum) return nullptr;
  return std::make_unique<SpectrumObserver>(context);
}

const ObserverRegistration spectrum_observer_registration({.name = "spectra",
                                                           .turn = 20,
                                                           .resolve = resolve_spectra,
                                                           .bytes = bytes_of_spectra,
                                                           .make = make_spectrum_observer});

}  // namespace

}  // namespace gpusim
