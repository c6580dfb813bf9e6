#include "sim/analysis/power_accuracy.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/analysis/power_errors.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/engine/schedule.hpp"
#include "sim/plan/expansion_steps.hpp"
#include "sim/plan/lattice.hpp"

namespace gpusim {
namespace {

/// A mode of linear theory, under the leapfrog.
struct LinearMode {
  double contrast;
  double momentum;  ///< a^2 d(contrast)/dt, with t in 1/H0.

  void step(const Cosmology& cosmology, double from, double middle, double to) {
    const Background background(cosmology);
    momentum += 1.5 * cosmology.omega_m * contrast * background.time_integral(from, middle, 1);
    contrast += momentum * background.time_integral(from, to, 2);
    momentum += 1.5 * cosmology.omega_m * contrast * background.time_integral(middle, to, 1);
  }

  /// In steps so short that it is exact.
  void follow(const Cosmology& cosmology, double from, double to) {
    const int steps = static_cast<int>(std::ceil(std::log(to / from) / 0.01));
    const double ratio = std::pow(to / from, 1.0 / steps);
    for (int i = 0; i < steps; ++i, from *= ratio)
      step(cosmology, from, from * std::sqrt(ratio), from * ratio);
  }
};

/// The run's steps, or longer ones where they are adaptive or so many that none counts.
Schedule longest_steps(const Config& config) {
  constexpr std::int64_t kMostSteps = 2000;
  TimeConfig time = config.time;
  if (time.accuracy) {
    const double steps =
        std::log(*time.end / *time.start) / (kExpansionStep * std::sqrt(*time.accuracy));
    time.steps = std::llround(std::clamp<double>(steps, 1, kMostSteps));
    time.spacing = StepSpacing::log;
  }
  time.steps = std::min(*time.steps, kMostSteps);
  return {time, config.output.times};
}

/// Takes the steps in linear theory.
class Rehearsal {
 public:
  Rehearsal(const Plan& plan, const LinearField& field)
      : plan_(plan), field_(field), cosmology_(plan.universe.cosmology.value()) {
    const Background background(cosmology_);
    const double a = *plan.config.time.start;
    const Growth growth = background.growth(a);
    const double first = growth.first / background.growth(1).first;
    exact_ = stepped_ = {first, first * growth.first_rate * a * a * background.expansion_rate(a)};
    errors_ = {.first_growth = first, .growth = first};
  }

  void step(double from, double middle, double to) {
    const double before = exact_.contrast;
    exact_.follow(cosmology_, from, to);
    const double growth = errors_.growth = exact_.contrast;
    if (plan_.config.time.integrator == Integrator::leapfrog) {
      stepped_.step(cosmology_, from, middle, to);
      errors_.linear = std::abs(std::pow(stepped_.contrast / growth, 2) - 1);
    }
    const double share = 1 - before / growth;
    errors_.second_order += share * (share * share - errors_.second_order);
    errors_.heating = std::max(errors_.heating, heating(growth, share));
  }

  [[nodiscard]] const StepErrors& errors() const { return errors_; }

 private:
  /// Particles in halos cross `share` of the nonlinear length in a step. That does harm where it is
  /// more than the force resolves, which adaptive steps prevent.
  [[nodiscard]] double heating(double growth, double share) const {
    const double length = field_.nonlinear_length(growth);
    const double resolution = force_resolution(plan_);
    double path = length * share;
    if (const auto accuracy = plan_.config.time.accuracy)
      path = std::min(path, std::sqrt(*accuracy) * resolution);
    const double collapse = std::pow(growth * growth * field_.variance.back(), 3);
    return collapse / (1 + collapse) * length * path / (1 + std::pow(resolution / path, 2));
  }

  const Plan& plan_;
  const LinearField& field_;
  Cosmology cosmology_;
  LinearMode exact_{};
  LinearMode stepped_{};
  StepErrors errors_;
};

/// 0 if not even the first shell is good. Nothing is claimed near the particles' Nyquist frequency.
double good_to(double limit, const Plan& plan, const LinearField& field, const StepErrors& steps) {
  constexpr double kFirstShell = 2.55;  // Its mean wave number, in half fundamentals.
  double k = 0;
  for (int point = 0;
       field.k[point] <= 0.75 * field.k.back() && power_error(plan, field, steps, point) <= limit;
       ++point) {
    k = field.k[point];
  }
  return k < kFirstShell * field.k.front() ? 0 : k;
}

bool follows_a_spectrum(const Plan& plan) {
  const Config& config = plan.config;
  return plan.universe.cosmology && config.time.steps != 0 && plan.labels->count >= 512 &&
         (config.input || config.generates_lpt()) &&
         plan.input->heaviest_mass < plan.labels->total_mass / 8 &&
         (config.gravity.has_tree() || !starts_as_zoom(*plan.input));
}

}  // namespace

std::vector<PowerAccuracy> power_accuracy(const Plan& plan) {
  if (!follows_a_spectrum(plan)) return {};
  const LinearField field(plan);
  if (!(field.variance.back() > 0)) return {};
  const Schedule schedule = longest_steps(plan.config);
  Rehearsal rehearsal(plan, field);
  std::vector<PowerAccuracy> found;
  std::int64_t step = 0;
  for (const Schedule::Output& output : schedule.outputs()) {
    for (; step < output.step; ++step) {
      const double from = schedule.time(step);
      const double to = schedule.time(step + 1);
      rehearsal.step(from, schedule.middle(from, to), to);
    }
    found.push_back({output.time, good_to(0.01, plan, field, rehearsal.errors()),
                     good_to(0.05, plan, field, rehearsal.errors())});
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
  if (end.k_5_percent > 0 || !(output.snapshots || output.power_spectrum || output.halos))
    return Check{Verdict::note, fact};
  return Check{Verdict::warning,
               fact +
                   ": raise time.steps, or set time.integrator = \"bullfrog\"; with enough "
                   "steps, it needs more particles or a finer gravity.mesh"};
}

}  // namespace gpusim
