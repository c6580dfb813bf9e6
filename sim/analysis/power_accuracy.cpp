#include "sim/analysis/power_accuracy.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/plan/accuracy/meet_accuracy.hpp"
#include "sim/plan/accuracy/power_error.hpp"
#include "sim/plan/failed_check.hpp"
#include "sim/plan/few_bodies.hpp"
#include "sim/plan/lattice.hpp"

namespace gpusim {
namespace {

constexpr double kTrustedError = 0.05;

/// A file that is only analysed has the errors of the run that made it, which are not known.
bool knows_errors(const Plan& plan) {
  const Config& config = plan.config;
  const InputFacts& facts = *plan.input;
  if (!has_error_model(config, facts)) return false;
  if (config.time.steps == 0) return config.generates_lpt();
  const bool aliases =
      facts.lattice_side > 0 && !mesh_fits_lattice(*config.gravity.mesh, facts.lattice_side);
  return config.gravity.has_tree() || !(starts_as_zoom(facts) || aliases);
}

LinearField field_of(const Plan& plan) {
  const TimeConfig& time = plan.config.time;
  return {plan.input->linear, plan.universe.box_size, *time.start, *time.end};
}

}  // namespace

std::vector<PowerAccuracy> power_accuracy(const Plan& plan) {
  if (!knows_errors(plan) || plan.config.time.steps == 0) return {};
  const LinearField field = field_of(plan);
  const Numerics run = numerics_of(plan.config, *plan.input);
  Rehearsal rehearsal(field, run);
  std::vector<PowerAccuracy> found;
  for (const double a : rehearsal.output_times()) {
    const PowerError error(field, run, rehearsal.advance_to(a));
    found.push_back({a, error.good_to(0.01), error.good_to(kTrustedError)});
  }
  return found;
}

std::optional<Check> check_power_accuracy(const Plan& plan) {
  const std::vector<PowerAccuracy> outputs = power_accuracy(plan);
  if (outputs.empty()) return std::nullopt;
  const auto up_to = [](double k) {
    return k > 0 ? fmt::format("up to k = {:.3g}", k) : std::string("nowhere");
  };
  const PowerAccuracy& end = outputs.back();
  const std::string fact = fmt::format("P(k) at a = {:g} is good to 1% {}, and to 5% {}", end.time,
                                       up_to(end.k_1_percent), up_to(end.k_5_percent));
  const OutputConfig& output = plan.config.output;
  // A zoom's estimate is that of its coarsest particles, and says nothing of its halos.
  const bool matters =
      output.power_spectrum || (!starts_as_zoom(*plan.input) && (output.snapshots || output.halos));
  if (end.k_5_percent > 0 || !matters) return Check{Verdict::note, fact};
  // The particles are the user's choice too, unless [accuracy] chose them.
  return failed_check(
      plan.config, {kForceKeys, kStepKeys, "generate.per_side input.file"},
      fact + ": it takes shorter steps or more particles; [accuracy] would choose both");
}

SpectrumNotes::SpectrumNotes(const Plan& plan, int mesh) : plan_(plan) {
  if (!knows_errors(plan)) return;
  run_ = numerics_of(plan.config, *plan.input);
  run_.measure_on(mesh, *plan.input);
  rehearsal_.emplace(field_.emplace(field_of(plan)), run_);
}

void SpectrumNotes::add_to(PowerSpectrum& spectrum, double time) {
  if (plan_.input->linear.neutrinos) {
    const LinearTheory::Curve ratio = plan_.input->linear.matter_over_particles(time);
    for (PowerBin& bin : spectrum) bin.matter_power = bin.power * ratio(bin.k);
  }
  if (!field_) {
    const double nyquist = M_PI * plan_.per_side() / plan_.universe.box_size;
    for (PowerBin& bin : spectrum) bin.is_trusted = bin.k <= nyquist;
    return;
  }
  const PowerError error(*field_, run_, rehearsal_->advance_to(time));
  const std::optional<AccuracyConfig>& wanted = plan_.config.accuracy;
  const double most = std::max(kTrustedError, wanted ? wanted->power.value_or(0) : 0);
  for (PowerBin& bin : spectrum) {
    bin.error = three_digits(error.up_to(bin.k));  // As it is written.
    bin.is_trusted = bin.error <= most;
  }
}

}  // namespace gpusim
