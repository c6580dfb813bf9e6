#include "sim/analysis/power_accuracy.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "sim/cosmology/background.hpp"
#include "sim/engine/schedule.hpp"
#include "sim/plan/expansion_steps.hpp"
#include "sim/plan/lattice.hpp"

namespace gpusim {
namespace {

constexpr double square(double x) { return x * x; }

/// The linear field of the modes that the particles hold, today.
class LinearField {
 public:
  static constexpr int kPoints = 256;

  explicit LinearField(const Plan& plan);

  double spacing;                          ///< Of the coarsest particles.
  std::array<double, kPoints> k{};         ///< From half a fundamental to their Nyquist frequency.
  std::array<double, kPoints> variance{};  ///< Of the density contrast, in the modes below each k.
  double displacement_variance = 0;        ///< Along an axis.
  double last_smooth_growth = 0;           ///< Where the lattice correction ends; 0 without it.

  /// 1 / k where the variance times `growth` squared reaches 1, and no less than the particles
  /// hold.
  [[nodiscard]] double nonlinear_length(double growth) const;
};

/// What the steps up to some time have cost. Growth factors are 1 today.
struct StepErrors {
  double first_growth = 0;
  double growth = 0;
  double linear = 0;        ///< The relative error in the power of a linear mode.
  double second_order = 0;  ///< A step's relative growth squared, averaged over the growth so far.
  double heating = 0;       ///< An area: how far steps too long for halos have spread them.
};

LinearField::LinearField(const Plan& plan)
    : spacing(plan.universe.box_size /
              (plan.input->lattice_side > 0
                   ? plan.input->lattice_side
                   : std::cbrt(plan.labels->total_mass / plan.input->heaviest_mass))) {
  const auto power = plan.input->linear.spectrum_today();
  const double step = std::log(plan.universe.box_size / spacing) / (kPoints - 1);
  k[0] = M_PI / plan.universe.box_size;
  for (int point = 1; point < kPoints; ++point) {
    k[point] = k[0] * std::exp(point * step);
    const double middle = std::sqrt(k[point - 1] * k[point]);
    const double added = std::pow(middle, 3) * power(middle) / (2 * M_PI * M_PI) * step;
    variance[point] = variance[point - 1] + added;
    displacement_variance += added / square(middle) / 3;
  }
  if (const double end = plan.lattice_correction.end(); end > 0) {
    const Background background(*plan.universe.cosmology);
    last_smooth_growth = background.growth(end).first / background.growth(1).first;
  }
}

double LinearField::nonlinear_length(double growth) const {
  const auto* const reached = std::ranges::lower_bound(variance, 1 / square(growth));
  return 1 / k[std::min<std::ptrdiff_t>(reached - variance.begin(), kPoints - 1)];
}

// The terms of the error. Their coefficients are the least for which the sum is at least 1.3 times
// every error that `tools/accuracy` measures. Fit them again after a change to a force or a step.

struct Mode {
  double k;
  double by_spacing;  ///< (k spacing)^2.
  double by_force;    ///< (k force_resolution)^2.
  double variance;    ///< Of the longer modes.
  double whole;       ///< The variance of all modes.
  double e_folds;     ///< Of growth so far.
};

/// Exact forces on a lattice grow its modes too slowly. The corrected force does not see it.
double of_lattice(const Mode& mode) {
  return 0.039 * mode.by_spacing * mode.e_folds / (1 + mode.variance);
}

double of_plain_force(const Mode& mode, int order) {
  return 0.147 * order * mode.by_force * mode.e_folds / (1 + mode.variance);
}

double of_corrected_force(const Mode& mode, int order, bool is_filtered) {
  const double coarser = std::max(mode.by_force, mode.by_spacing);
  const double aliases = 1.8e-3 * mode.by_force + 1.54e-4 * std::pow(mode.by_force, 4) +
                         1.33e-5 * std::pow(coarser, 4) / (1 + mode.whole) +
                         (order < 4 ? 0.051 * mode.by_spacing : 0);
  const double missing_modes =
      is_filtered ? 0.034 / (1 + square(mode.whole)) : 0.047 / (1 + mode.whole);
  return aliases * mode.e_folds + missing_modes * mode.whole * mode.by_spacing;
}

/// The lattice correction has the errors of the corrected force, in place of the lattice's own.
double of_treepm(const Plan& plan, const LinearField& field, const StepErrors& steps, Mode mode) {
  if (field.last_smooth_growth == 0) return of_lattice(mode);
  const double last = std::min(field.last_smooth_growth, steps.growth);
  const double share = square(last / steps.growth);
  const GravityConfig& gravity = plan.config.gravity;
  const Mode smooth{.k = mode.k,
                    .by_spacing = mode.by_spacing,
                    .by_force = square(mode.k * plan.universe.box_size / *gravity.mesh),
                    .variance = share * mode.variance,
                    .whole = share * mode.whole,
                    .e_folds = std::log(last / steps.first_growth)};
  mode.e_folds -= smooth.e_folds;
  return of_corrected_force(smooth, gravity.assignment_order, true) + of_lattice(mode);
}

double of_wide_halos(const Mode& mode) {
  return 0.0164 * mode.by_force * square(mode.whole) / (4 + square(mode.whole));
}

/// What the start and the steps miss of the coupling between modes.
double of_coupling(const Config& config, const Mode& mode, const StepErrors& steps) {
  const double decay = steps.first_growth / steps.growth;
  double missed = config.time.integrator == Integrator::bullfrog ? 0 : 0.37 * steps.second_order;
  if (config.generate) {
    missed +=
        config.generate->order == 1 ? 2.2 * decay : 3.6 * square(decay) * std::sqrt(mode.variance);
  }
  return missed * mode.variance / (1 + mode.variance / 2);
}

/// The spectrum's own mesh aliases a lattice that has moved by less than a cell.
double of_measurement(const Plan& plan, const Mode& mode, double displacement_variance) {
  const std::optional<int> side = plan.config.output.power_mesh;
  if (!side) return 0;
  const double cell = plan.universe.box_size / *side;
  return 0.024 * square(mode.k * cell) * std::exp(-square(2 * M_PI / cell) * displacement_variance);
}

/// The length below which the force is softened: a cell, or the largest softening.
double force_resolution(const Plan& plan) {
  const GravityConfig& gravity = plan.config.gravity;
  return gravity.has_tree() ? largest_softening(plan.config.gravity.softening, plan.labels->types)
                            : plan.universe.box_size / *gravity.mesh;
}

/// An upper estimate of the relative error of P(k), at a point of the field's grid.
double power_error(const Plan& plan, const LinearField& field, const StepErrors& steps, int point) {
  const GravityConfig& gravity = plan.config.gravity;
  const double k = field.k[point];
  const double grown = square(steps.growth);
  const Mode mode{.k = k,
                  .by_spacing = square(k * field.spacing),
                  .by_force = square(k * force_resolution(plan)),
                  .variance = grown * field.variance[point],
                  .whole = grown * field.variance.back(),
                  .e_folds = std::log(steps.growth / steps.first_growth)};
  const double of_force = gravity.has_tree() ? of_treepm(plan, field, steps, mode)
                          : gravity.green == Green::plain
                              ? of_lattice(mode) + of_plain_force(mode, gravity.assignment_order)
                              : of_corrected_force(mode, gravity.assignment_order,
                                                   *gravity.mesh > smooth_field_side(*plan.input));
  const double of_steps = 1.1 * steps.linear + 18.5 * square(k) * steps.heating;
  return 1e-3 + of_force + of_wide_halos(mode) + of_steps + of_coupling(plan.config, mode, steps) +
         of_measurement(plan, mode, grown * field.displacement_variance);
}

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
