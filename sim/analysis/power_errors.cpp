#include "sim/analysis/power_errors.hpp"

#include <algorithm>
#include <cmath>

#include "sim/cosmology/background.hpp"
#include "sim/plan/lattice.hpp"
#include "sim/plan/lattice_correction.hpp"
#include "sim/plan/plan.hpp"

// The coefficients are the least that keep the sum 1.3 times above every error that
// `tools/accuracy` finds. Fit them again after a change to a force or an integrator.

namespace gpusim {
namespace {

constexpr double square(double x) { return x * x; }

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

}  // namespace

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

double force_resolution(const Plan& plan) {
  const GravityConfig& gravity = plan.config.gravity;
  return gravity.has_tree() ? largest_softening(plan.config.gravity.softening, plan.labels->types)
                            : plan.universe.box_size / *gravity.mesh;
}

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

}  // namespace gpusim
