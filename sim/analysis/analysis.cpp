#include "sim/analysis/analysis.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/analysis/whole_groups.hpp"
#include "sim/analysis/checks.hpp"
#include "sim/cosmology/background.hpp"

namespace gpusim {
namespace {

bool takes_pictures(const OutputConfig& output) { return output.images || output.frames_every > 0; }

std::uint64_t scratch_bytes(const Subject& subject, std::int64_t count) {
  const OutputConfig& output = subject.output();
  const bool has_finder = output.halos && !subject.problem.ranks.are_several();
  return std::max(
      {output.power_spectrum ? SpectrumMeter::scratch_bytes(meter_spec(subject, count)) : 0,
       has_finder ? HaloFinder::scratch_bytes(count) : 0,
       takes_pictures(output) ? Projector::scratch_bytes(output.image_size) : 0});
}

/// Particles that come with no spectrum of their own stand for the one that they start with.
bool grows_own_spectrum(const Config& config) {
  return !config.generates_lpt() && config.time.steps != 0;
}

std::string linear_source(const Config& config) {
  if (grows_own_spectrum(config)) return "the particles' own spectrum at the start";
  return config.generates_lpt() && config.generate->spectrum_table
             ? config.generate->spectrum_table->filename().string()
             : "Eisenstein and Hu's fit for the config's cosmology";
}

}  // namespace

Analysis::Analysis(const Subject& subject, AnalysisState& state, const ParticleStore& particles,
                   StageClock& clock, const Log& log)
    : subject_(subject), state_(state), clock_(&clock), log_(&log) {
  make_room(particles);
}

void Analysis::make_room(const ParticleStore& particles) {
  if (particles.capacity() <= room_) return;
  room_ = particles.capacity();
  Device& device = particles.device();
  scratch_ = {};
  scratch_ = {device, static_cast<std::int64_t>(scratch_bytes(subject_, room_))};
  const Scratch scratch(scratch_.data());
  if (subject_.output().power_spectrum) spectra_.emplace(subject_, room_, device, scratch);
  if (subject_.output().halos) halos_.emplace(subject_, device, scratch);
  if (takes_pictures(subject_.output())) pictures_.emplace(subject_, device, scratch);
}

void Analysis::settle(Setup& setup) {
  OutputConfig& output = setup.config.output;
  if (output.power_spectrum && !output.power_mesh) {
    output.power_mesh = default_power_mesh(setup.labels.count);
  }
  if (output.halos) Halos::check(setup);
}

std::uint64_t Analysis::bytes_for(const Subject& subject, std::int64_t count) {
  const OutputConfig& output = subject.output();
  std::uint64_t bytes = scratch_bytes(subject, count);
  if (!subject.problem.ranks.are_several()) return bytes;
  if (output.power_spectrum) bytes += SpectrumMeter::exchange_bytes(meter_spec(subject, count));
  return bytes + (output.halos ? kWholeGroupsBytes * count : 0);
}

bool Analysis::has_outputs() const { return spectra_ || halos_ || subject_.output().images; }

void Analysis::begin(const ParticleStore& particles) {
  const Setup& setup = subject_.setup;
  state_.findings.linear_source = linear_source(setup.config);
  for (const Check& check : check_resolution(setup)) record(check);
  // Without steps, the one output is the initial state.
  if (!spectra_ || !setup.universe.cosmology || setup.config.time.steps == 0) return;
  clock_->time_on_host("initial_spectrum", [&] {
    accept_initial_spectrum(spectra_->measure(particles));
    return 0;
  });
}

void Analysis::accept_initial_spectrum(const PowerSpectrum& spectrum) {
  state_.initial_spectrum = spectrum;
  const Config& config = subject_.setup.config;
  if (!config.generates_lpt()) return;
  const std::vector<double> asked =
      linear_power(subject_.setup, *config.time.start, spectrum, resolved_bins(spectrum) / 2);
  if (const auto check = check_initial_spectrum(spectrum, asked, config.generate->fixed)) {
    record(*check);
  }
}

void Analysis::write(const OutputFolder& folder, int index, double time,
                     const ReadoutSource& source) {
  Findings& findings = state_.findings;
  make_room(*source.particles);
  if (spectra_) {
    PowerSpectrum spectrum;
    clock_->time_on_host("power_spectrum", [&] {
      spectrum = spectra_->measure(*source.particles);
      if (subject_.setup.ranks.is_first()) write_power(folder.power(index), spectrum);
      return 0;
    });
    if (subject_.setup.universe.cosmology && state_.initial_spectrum.empty()) {
      accept_initial_spectrum(spectrum);
    }
    findings.spectra.push_back({time, spectrum, linear_theory(time, spectrum)});
  }
  if (halos_) {
    clock_->time_on_host("halos", [&] {
      write_halos_of(folder.halos(index), time, source);
      return 0;
    });
  }
  if (subject_.output().images) {
    clock_->time_on_host("image", [&] {
      const Picture picture = pictures_->take(time, source);
      show(folder.picture(index), picture);
      findings.pictures.push_back({folder.picture(index), picture.info});
      return 0;
    });
  }
}

void Analysis::write_halos_of(const std::filesystem::path& file, double time,
                              const ReadoutSource& source) {
  const HaloCatalogue halos = halos_->find(time, source);
  state_.findings.halos.push_back(summarise_halos(halos));
  if (subject_.setup.ranks.is_first()) {
    write_halos(file, halos, subject_.setup.universe);
  } else if (halos.next_member_ids) {
    while (halos.next_member_ids()) continue;  // Each call passes some to the first rank.
  }
}

void Analysis::show(const std::filesystem::path& file, const Picture& picture) const {
  if (subject_.setup.ranks.is_first()) write_picture(file, picture.info, picture.shades);
}

bool Analysis::has_frame(std::int64_t step) const {
  return subject_.output().frames_every > 0 && step % subject_.output().frames_every == 0;
}

void Analysis::write_frame(const OutputFolder& folder, std::int64_t step, double time,
                           const ReadoutSource& source) {
  clock_->time_on_host("frame", [&] {
    if (!state_.film) state_.film = pictures_->film_exposure(source);
    const Picture picture = pictures_->take(time, source, state_.film);
    show(folder.frame(step / subject_.output().frames_every), picture);
    return 0;
  });
}

void Analysis::end() {
  const Config& config = subject_.setup.config;
  const bool at_rest = config.generate && !config.generates_lpt();
  if (state_.initial_spectrum.empty() || config.time.steps == 0 || at_rest) return;
  const SpectrumFinding& last = state_.findings.spectra.back();
  // Nearer their Nyquist frequency, particles do not grow as a fluid does.
  const int bins = std::min(4, (resolved_bins(last.measured) + 1) / 8);
  record(check_growth(std::span(state_.initial_spectrum).first(bins), last.measured,
                      growth_since_start(last.time)));
}

void Analysis::record(const Check& check) {
  if (check.verdict == Verdict::warning) log_->warn(check.text);
  state_.findings.checks.push_back(check);
}

std::vector<double> Analysis::linear_theory(double time, const PowerSpectrum& measured) const {
  if (!subject_.setup.universe.cosmology) return {};
  const int bins = resolved_bins(measured);
  if (!grows_own_spectrum(subject_.setup.config)) {
    return linear_power(subject_.setup, time, measured, bins);
  }
  const double growth = growth_since_start(time);
  std::vector<double> power(bins);
  for (int bin = 0; bin < bins; ++bin) {
    power[bin] = growth * growth * state_.initial_spectrum[bin].power;
  }
  return power;
}

double Analysis::growth_since_start(double time) const {
  const Background background(*subject_.setup.universe.cosmology);
  return background.growth(time).first / background.growth(*subject_.setup.config.time.start).first;
}

/// Those below the particles' Nyquist frequency.
int Analysis::resolved_bins(const PowerSpectrum& spectrum) const {
  return static_cast<int>(
      std::min<std::int64_t>(std::ssize(spectrum), (std::llround(subject_.per_side()) - 1) / 2));
}

}  // namespace gpusim
