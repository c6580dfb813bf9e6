#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"
#include "sim/analysis/earlier_output.hpp"
#include "sim/analysis/kicks_from_mesh.hpp"
#include "sim/analysis/power_accuracy.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/analysis/spectra.hpp"
#include "sim/analysis/spectrum_checks.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

namespace {

SpectrumSpec spectrum_spec(const OutputConfig& output) {
  return {output.power_mesh.value(), output.multipoles};
}

/// The report's section on the multipoles, beside Kaiser's.
std::string multipole_section(const Plan& plan, const SpectrumResult& spectrum) {
  if (!plan.config.output.multipoles) return {};
  const html::Notation words(plan.universe);
  const double smooth_rate =
      Background(plan.universe.cosmology.value()).growth(spectrum.time).first_rate;
  const auto extra = plan.input->linear.neutrino_growth(spectrum.time / 1.01, spectrum.time);
  const double trusted = html::trusted_wave_number(power_accuracy(plan), spectrum.time);
  constexpr std::array kNames{"monopole", "quadrupole", "hexadecapole"};
  std::vector<html::Series> lines;
  for (int pole = 0; pole < 3; ++pole) {
    html::Series measured{kNames[pole], {}, pole, html::Stroke::solid, trusted};
    html::Series kaiser{"", {}, pole, html::Stroke::dashed};
    for (std::size_t i = 0; i < spectrum.linear.size(); ++i) {
      const PowerBin& bin = spectrum.measured[i];
      const double f = smooth_rate + std::log(extra(bin.k)) / std::log(1.01);
      const std::array factors{1 + 2 * f / 3 + f * f / 5, 4 * f / 3 + 4 * f * f / 7,
                               8 * f * f / 35};
      if (pole < 2 || i >= 2)
        measured.points.push_back({bin.k, bin.k * bin.multipoles.value().at(pole)});
      kaiser.points.push_back({bin.k, bin.k * factors[pole] * spectrum.linear[i]});
    }
    lines.insert(lines.end(), {measured, kaiser});
  }
  return html::section(
      "Redshift space",
      html::card("Multipoles at " + words.moment(spectrum.time),
                 html::plot(words.wave_number_axis(),
                            {html::with_unit("k P(k)", words.length_to(2))}, lines),
                 "Along z. Dashed: Kaiser's, from linear theory. The first two bins have too few "
                 "directions "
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
      notes_.add_to(spectrum, time);
      const std::int64_t index = seen.moment.output->index;
      if (plan_.ranks().is_first() && !is_earlier_output(context_, kPowerFiles, index, time))
        write_power(context_.files->to_write(kPowerFiles, index), spectrum, plan_.universe, time);
      return spectra_->least_bytes(seen.source.particles->count());
    });
    if (plan_.universe.cosmology && initial_.empty()) accept_initial(spectrum);
    checks_.observe(*spectra_, time, spectrum);
    results_.add({time, spectrum, linear_theory(time, spectrum)});
  }

  void end() override { checks_.end(); }

  void save(Entries& entries) override {
    entries = {{"initial", initial_}, {"results", results_}, {"linear_source", linear_source()}};
    checks_.save(entries);
  }

  void load(const Entries& entries) override {
    load_entry(entries, "initial", initial_);
    load_entry(entries, "results", results_);
    checks_.load(entries);
  }

  void report(Results& results) const override {
    results.analyses.spectra = results_.items();
    results.analyses.linear_source = linear_source();
    checks_.report(results);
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
    checks_.begin(*spectra_, spectrum);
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
  SpectrumChecks checks_{context_};
  SpectrumNotes notes_{plan_, *plan_.config.output.power_mesh};
};

void check_spectra(const Plan& plan) {
  if (plan.config.output.multipoles) require_redshift_space(plan.universe);
}

ObserverKind::Bytes bytes_of_spectra(const Plan& plan, std::int64_t capacity) {
  if (!plan.config.output.power_spectrum) return {};
  const SpectrumMeter::Spec spec = meter_spec(plan, spectrum_spec(plan.config.output), capacity);
  return {.own = plan.problem.ranks.are_several() ? SpectrumMeter::exchange_bytes(spec) : 0,
          .scratch = SpectrumMeter::scratch_bytes(spec),
          .may_borrow = !(plan.config.output.multipoles && kicks_from_mesh(plan))};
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
