#include "sim/plan/choose_times.hpp"

#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/plan/nearly_equal.hpp"

namespace gpusim {
namespace {

/// Nothing where the steps are counted.
std::optional<double> choose_accuracy(const TimeConfig& time, GravityMethod method, bool comoving,
                                      Remarks& remarks) {
  constexpr double usual_accuracy = 0.025;
  if (time.integrator != Integrator::leapfrog) {
    const std::string& name = config::name_in(config::integrator_names, time.integrator);
    if (!comoving) refuse("time.integrator: \"{}\" is only for a comoving run", name);
    if (!time.steps) refuse("time.steps: missing; time.integrator = \"{}\" needs it", name);
  }
  if (time.steps || time.accuracy) return time.accuracy;
  if (method == GravityMethod::pm) {
    refuse("time.steps: missing; give the number of steps, or 0 to take none");
  }
  remarks.note("assumed: adaptive steps, with time.accuracy = {}", usual_accuracy);
  return usual_accuracy;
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
  time.accuracy = choose_accuracy(time, request.gravity.method, cosmology.has_value(), remarks);
  time.stepping = time.steps ? std::nullopt : std::optional(request.stepping());
  time.end = time.steps == 0 ? start : choose_end(time, start, cosmology.has_value());
  if (time.runs_backwards()) remarks.note("time runs backwards, to t = {:.9g}", *time.end);
  if (cosmology) check_expansion(*cosmology, start, *time.end);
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
