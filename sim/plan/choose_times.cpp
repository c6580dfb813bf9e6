#include "sim/plan/choose_times.hpp"

#include <algorithm>
#include <cmath>

#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/external/host_model.hpp"
#include "sim/plan/choose_softening.hpp"
#include "sim/plan/nearly_equal.hpp"
#include "sim/plan/note_choice.hpp"

namespace gpusim {
namespace {

constexpr double kUsualAccuracy = 0.025;

/// Whether time.steps are long steps, with adaptive ones within them. The user who names a method
/// answers for the number of its steps.
bool divides_steps(const Config& request, const GravityConfig& gravity, const InputFacts& facts) {
  const auto is_softened = [&](const TypeRange& range) {
    return gravity.softening.empty() || gravity.softening_of(range.type) > 0;
  };
  // BullFrog's steps suit the mesh of a comoving run.
  const bool is_comoving_mesh = gravity.method == GravityMethod::pm && facts.universe.cosmology;
  return request.gravity.method == GravityMethod::automatic && !is_comoving_mesh &&
         std::ranges::all_of(facts.labels->types, is_softened);
}

/// With nothing to expand, neighbours in a box fall through each other at once. A softening that
/// is chosen by their mean spacing leaves those encounters hard.
bool has_hard_encounters(const Config& request, const GravityConfig& gravity,
                         const InputFacts& facts) {
  const Universe& universe = facts.universe;
  if (universe.isolated || universe.cosmology || !request.gravity.softening.empty()) return false;
  const double spacing = universe.box_size / std::cbrt(static_cast<double>(facts.labels->count));
  return largest_softening(gravity.softening, facts.labels->types) >
         kShareOfMeanSpacing * spacing / 4;
}

/// Their motion is known once the masses are.
bool expands_from_rest(const Config& request, const InputFacts& facts) {
  return facts.universe.cosmology && !request.generates_lpt() && facts.lightest_mass > 0 &&
         facts.motion.relative_speed == 0;
}

Integrator choose_integrator(const TimeConfig& time, bool comoving, Remarks& remarks) {
  if (time.integrator == Integrator::automatic) {
    if (time.steps == 0) return Integrator::leapfrog;
    const bool is_growth = comoving && time.has_fixed_steps();
    note_choice(remarks, "time.integrator", is_growth ? R"("bullfrog")" : R"("leapfrog")",
                is_growth  ? "it keeps the growth of large scales in few steps"
                : comoving ? "the steps are adaptive"
                           : "the run is static");
    return is_growth ? Integrator::bullfrog : Integrator::leapfrog;
  }
  if (time.integrator == Integrator::leapfrog || time.integrator == Integrator::hermite)
    return time.integrator;
  const std::string& name = config::name_in(config::integrator_names, time.integrator);
  if (!comoving) refuse("time.integrator: \"{}\" is only for a comoving run", name);
  if (!time.steps) refuse("time.steps: missing; time.integrator = \"{}\" needs it", name);
  if (time.accuracy) remarks.note("no effect on adaptive steps: time.integrator = \"{}\"", name);
  return time.integrator;
}

double choose_end(const TimeConfig& time, double start, bool comoving) {
  if (!time.end && !comoving) refuse("time.end: missing; a static run needs it, unless steps = 0");
  const double end = time.end.value_or(1);
  if ((comoving && end < start) || nearly_equal(end, start, kTimeRounding)) {
    refuse("time.end: {}{} must be {} than time.start, {}", end, time.end ? "" : ", the default,",
           comoving ? "later" : "later or earlier", start);
  }
  if (time.spacing == StepSpacing::log && std::min(start, end) <= 0) {
    refuse("time.spacing: \"log\" needs a positive time.{}, not {}", start <= 0 ? "start" : "end",
           start <= 0 ? start : end);
  }
  return end;
}

}  // namespace

TimeConfig choose_times(const Config& request, const InputFacts& facts, Remarks& remarks) {
  const std::optional<Cosmology>& cosmology = facts.universe.cosmology;
  const double start = facts.keys.start;
  TimeConfig time = request.time;
  time.start = start;
  time.end = time.steps == 0 ? start : choose_end(time, start, cosmology.has_value());
  facts.orbit.host->require_times(start, *time.end);
  for (const std::string& line : facts.orbit.host->notes()) remarks.note("{}", line);
  if (time.runs_backwards()) remarks.note("time runs backwards, to t = {:.9g}", *time.end);
  if (cosmology) check_expansion(*cosmology, start, *time.end);
  return time;
}

TimeConfig choose_steps(const Config& request, const Config& config, const InputFacts& facts,
                        const std::optional<FewBodyScales>& few, Remarks& remarks) {
  TimeConfig time = config.time;
  if (!time.steps && !time.accuracy && config.gravity.method == GravityMethod::pm)
    refuse("time.steps: missing; give the number of steps, or 0 to take none");
  if (time.steps == 0) {
    time.accuracy.reset();
  } else if (!time.accuracy && (!time.steps || divides_steps(request, config.gravity, facts))) {
    time.accuracy = std::min(kUsualAccuracy, few ? few->accuracy : 1);
    if (few) few->require_affordable(*time.accuracy, std::abs(*time.end - *time.start));
    note_choice(remarks, "time.accuracy", *time.accuracy,
                fmt::format("adaptive steps{}{}",
                            time.steps ? fmt::format(" within each of the {}", *time.steps) : "",
                            few ? ", short enough for the closest orbit" : ""));
  }
  time.integrator = choose_integrator(time, facts.universe.cosmology.has_value(), remarks);
  if (time.has_fixed_steps()) {
    time.stepping.reset();
    if (time.steps > 0 && !request.gives("time.spacing") && expands_from_rest(request, facts)) {
      time.spacing = StepSpacing::log;
      note_choice(remarks, "time.spacing", R"("log")",
                  "particles at rest need short steps until the growing mode takes over");
    }
  } else if (!time.stepping && config.gravity.method != GravityMethod::pm) {
    const bool are_shared = (few && std::ssize(facts.few_bodies) == facts.labels->count) ||
                            has_hard_encounters(request, config.gravity, facts);
    time.stepping = are_shared ? Stepping::shared : Stepping::individual;
    note_choice(remarks, "time.stepping", are_shared ? R"("shared")" : R"("individual")",
                are_shared ? "it keeps the energy in close encounters"
                           : "most particles need far fewer steps than the fastest");
  } else {
    time.stepping = config.stepping();
  }
  return time;
}

void check_expansion(const Cosmology& cosmology, double start, double end) {
  constexpr int samples = 4096;
  const double first = std::min(start, 1e-4);
  const Background background(cosmology);
  for (int i = 0; i <= samples; ++i) {
    const double a = first * std::pow(end / first, static_cast<double>(i) / samples);
    if (!(background.expansion_rate(a) > 0)) {
      refuse(
          "cosmology: with omega_m = {} and omega_lambda = {}, H^2 is not positive at a = {:.3g}",
          cosmology.omega_m, cosmology.omega_lambda, a);
    }
  }
}

}  // namespace gpusim
