#include <cstdlib>

#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/setup/settle.hpp"

namespace gpusim {
namespace {

/// GADGET-4 writes the present day as 0.9999999999999999.
constexpr double time_rounding = 1e-9;

double settle_start(const FileFacts& facts, Setup& setup, Remarks& remarks) {
  constexpr double usual_first_scale_factor = 0.02;
  const bool comoving = setup.universe.cosmology.has_value();
  std::optional<double>& start = setup.config.time.start;
  std::optional<double> stated = facts.time;
  if (stated && (!std::isfinite(*stated) || (comoving && *stated <= 0))) stated.reset();
  settle(start, stated, "time.start", remarks);
  if (!start && comoving && setup.config.input) {
    refuse("time.start: missing; the run is comoving, and {} states no usable scale factor",
           setup.config.input->file.string());
  }
  if (!start) {
    start = comoving ? usual_first_scale_factor : 0;
    remarks.note("assumed: time.start = {}", *start);
  }
  if (comoving && *start <= 0) {
    refuse("time.start: {} is no scale factor, and {} makes the run comoving", *start,
           facts.comoving == Comoving::yes ? "the cosmological input" : "[cosmology]");
  }
  return *start;
}

void settle_stepping(TimeConfig& time, GravityMethod method, bool comoving, Remarks& remarks) {
  constexpr double usual_accuracy = 0.025;
  if (time.integrator != Integrator::leapfrog) {
    const std::string& name = config::name_in(config::integrator_names, time.integrator);
    if (!comoving) refuse("time.integrator: \"{}\" is only for a comoving run", name);
    if (!time.steps) refuse("time.steps: missing; time.integrator = \"{}\" needs it", name);
  }
  if (time.steps || time.accuracy) return;
  if (method == GravityMethod::pm) {
    refuse("time.steps: missing; give the number of steps, or 0 to take none");
  }
  time.accuracy = usual_accuracy;
  remarks.note("assumed: adaptive steps, with time.accuracy = {}", usual_accuracy);
}

double settle_end(const TimeConfig& time, double start, bool comoving) {
  if (!time.end && !comoving) refuse("time.end: missing; a static run needs it, unless steps = 0");
  const double end = time.end.value_or(1);
  if ((comoving && end < start) || nearly_equal(end, start, time_rounding)) {
    refuse("time.end: {}{} must be {} than time.start, {}", end, time.end ? "" : ", the default,",
           comoving ? "later" : "later or earlier", start);
  }
  if (time.spacing == StepSpacing::log && std::min(start, end) <= 0) {
    refuse("time.spacing: \"log\" needs a positive time.{}, not {}", start <= 0 ? "start" : "end",
           start <= 0 ? start : end);
  }
  return end;
}

/// Whether a header's time can be `exact`, rounded to single precision or to three digits or more.
bool is_rounded_from(double stated, double exact) {
  if (nearly_equal(stated, exact, header_tolerance)) return true;
  for (int digits = 3; digits <= 6; ++digits) {
    const double rounded = std::strtod(fmt::format("{:.{}g}", exact, digits).c_str(), nullptr);
    if (nearly_equal(stated, rounded, 0.1 * header_tolerance)) return true;
  }
  return false;
}

void settle_outputs(OutputConfig& output, double start, double end, bool comoving,
                    Remarks& remarks) {
  if (output.times_from_redshifts && !comoving) {
    refuse("output.redshifts: a static run has none; use output.times");
  }
  std::vector<double> kept;
  for (double time : output.times) {
    if (nearly_equal(time, start, time_rounding)) time = start;
    if (nearly_equal(time, end, time_rounding)) time = end;
    if (time >= std::min(start, end) && time <= std::max(start, end)) {
      if (kept.empty() || time != kept.back()) kept.push_back(time);
    } else if (start == end) {
      remarks.note("no steps are taken, so the other output times are dropped");
    } else if (output.times_from_redshifts) {
      refuse("output.redshifts: {:.9g} lies outside the run, from redshift {:.9g} to {:.9g}",
             1 / time - 1, 1 / start - 1, 1 / end - 1);
    } else {
      refuse("output.times: {} lies outside the run, from {} to {}", time, start, end);
    }
  }
  output.times = kept;
  output.times_from_redshifts = false;
}

/// From long before the start, because the growth factors are integrated from there.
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

}  // namespace

void settle_times(const FileFacts& facts, Purpose purpose, Setup& setup, Remarks& remarks) {
  TimeConfig& time = setup.config.time;
  const std::optional<Cosmology>& cosmology = setup.universe.cosmology;
  const double start = settle_start(facts, setup, remarks);
  if (purpose == Purpose::generate) {
    time.steps = 0;
    time.accuracy.reset();
    setup.config.output.times.clear();
  }
  settle_stepping(time, setup.config.gravity.method, cosmology.has_value(), remarks);
  time.stepping = time.steps ? std::nullopt : std::optional(setup.config.stepping());
  const double end = time.steps == 0 ? start : settle_end(time, start, cosmology.has_value());
  time.end = end;
  if (time.runs_backwards()) remarks.note("time runs backwards, to t = {:.9g}", end);
  std::vector<double>& times = setup.config.output.times;
  times.insert(times.end(), time.earlier_ends.begin(), time.earlier_ends.end());
  for (double& output : times) {
    if ((end < start ? output > start : output < start) && start == facts.time &&
        is_rounded_from(start, output))
      output = start;
  }
  std::ranges::sort(times);
  settle_outputs(setup.config.output, start, end, cosmology.has_value(), remarks);
  // A generator scales its spectrum back from the present day.
  if (cosmology) check_expansion(*cosmology, start, setup.file ? end : std::max(end, 1.0));
}

}  // namespace gpusim
