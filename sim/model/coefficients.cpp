#include "sim/model/coefficients.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/input/fault.hpp"
#include "sim/integrators/growth_steps.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim::model {
namespace {

/// In units where H0 = 1, as a GrowthStep is. A reading's speed is still a share of v.
struct Sequence {
  double first_drift = 0;
  std::vector<Step> steps;
  std::vector<Reading> readings;
};

/// An output lies within a kick, so its velocity is between those before and after. The last kick
/// moves no particle, and a density needs none.
Sequence leapfrog_sequence(const Background& background, const Schedule& schedule,
                           Outputs outputs) {
  Sequence sequence;
  auto& [first_drift, steps, readings] = sequence;
  double kicked_to = schedule.time(0);
  for (std::int64_t step = 0; step < schedule.steps(); ++step) {
    const double from = schedule.time(step), to = schedule.time(step + 1);
    const double middle = schedule.middle(from, to);
    const double kick = background.time_integral(kicked_to, middle, 1);
    if (const auto output = schedule.output_after(step); output && step > 0) {
      const double share = background.time_integral(kicked_to, from, 1) / kick;
      readings.push_back({steps.size() - 1, *output, steps.back().drift, 1 - share});
      readings.push_back({.step = steps.size(), .output = *output, .speed = share, .adds = true});
    }
    steps.push_back({.kick = kick, .drift = background.time_integral(from, to, 2)});
    kicked_to = middle;
  }
  if (outputs == Outputs::particles && !steps.empty()) {
    readings.push_back({steps.size(), std::ssize(schedule.outputs()) - 1, 0, 1});
    steps.push_back(
        {.kick = background.time_integral(kicked_to, schedule.time(schedule.steps()), 1)});
  }
  return sequence;
}

Sequence growth_sequence(const Cosmology& cosmology, Integrator integrator,
                         const Schedule& schedule) {
  const Background background(cosmology);
  Sequence sequence;
  GrowthEpoch from(background, schedule.time(0));
  for (std::int64_t end = 1; end <= schedule.steps(); ++end) {
    const GrowthEpoch to(background, schedule.time(end));
    const GrowthStep step = growth_step(integrator, cosmology.omega_m, from, to);
    (end == 1 ? sequence.first_drift : sequence.steps.back().drift) += step.first_drift;
    if (const auto output = schedule.output_after(end))
      sequence.readings.push_back({sequence.steps.size(), *output, step.second_drift, 1});
    sequence.steps.push_back({step.damping, step.kick, step.second_drift});
    from = to;
  }
  return sequence;
}

/// The factor on a table's modes today, against that in the config's own cosmology.
double table_factor(const Plan& plan, const Cosmology& cosmology) {
  const GenerateConfig& generate = *plan.config.generate;
  const Cosmology& own = *plan.universe.cosmology;
  if (!generate.spectrum_table) return 1;
  if (generate.normalise) return cosmology.sigma8 / own.sigma8;
  const auto growth_since = [&](const Background& background) {
    return background.growth(1).first /
           background.growth(1 / (1 + generate.spectrum_redshift)).first;
  };
  return growth_since(Background(cosmology)) / growth_since(Background(own));
}

std::vector<double> find_amplitudes(const Plan& plan, const Cosmology& cosmology) {
  LinearTheory linear = plan.input->linear;
  linear.cosmology = cosmology;
  const auto highest = static_cast<int>(plan.config.generate->per_side - 1) / 2;
  std::vector<double> amplitudes =
      linear.variances(plan.universe.box_size, *plan.config.time.start, 3 * highest * highest);
  const double factor = table_factor(plan, cosmology);
  for (double& amplitude : amplitudes) amplitude = factor * std::sqrt(amplitude);
  return amplitudes;
}

Coefficients difference(Coefficients above, const Coefficients& below, double distance) {
  const auto subtract = [&](double& value, double lower) { value = (value - lower) / distance; };
  for (std::size_t i = 0; i < above.amplitudes.size(); ++i)
    subtract(above.amplitudes[i], below.amplitudes[i]);
  for (std::size_t i = 0; i < above.weights.size(); ++i) {
    subtract(above.weights[i], below.weights[i]);
    if (above.start) subtract((*above.start)[i], (*below.start)[i]);
  }
  for (std::size_t i = 0; i < above.steps.size(); ++i) {
    for (const auto factor : {&Step::damping, &Step::kick, &Step::drift})
      subtract(above.steps[i].*factor, below.steps[i].*factor);
  }
  for (std::size_t i = 0; i < above.readings.size(); ++i) {
    for (const auto factor : {&Reading::drift, &Reading::speed})
      subtract(above.readings[i].*factor, below.readings[i].*factor);
  }
  return above;
}

}  // namespace

Coefficients find_coefficients(const Plan& plan, Outputs outputs, const Cosmology& cosmology) {
  const Config& config = plan.config;
  const Universe& universe = plan.universe;
  const Scales& scales = plan.scales;
  const Background background(cosmology);
  const Schedule schedule(config.time, config.output.times);
  auto [first_drift, steps, readings] =
      config.time.integrator == Integrator::leapfrog
          ? leapfrog_sequence(background, schedule, outputs)
          : growth_sequence(cosmology, config.time.integrator, schedule);

  const double a = *config.time.start;
  const Growth growth = background.growth(a);
  const double second =
      config.generate->order >= 2 ? -growth.second / (growth.first * growth.first) : 0;
  const double speed = a * a * background.expansion_rate(a);
  const double first_velocity = speed * growth.first_rate;
  const double second_velocity = speed * growth.second_rate * second;

  const double drift_unit = scales.momentum / (scales.length * universe.hubble_constant);
  // The particles' mass follows omega_m.
  const double kick_unit = scales.force / (scales.momentum * universe.hubble_constant) *
                           cosmology.omega_m / universe.cosmology->omega_m;
  for (Step& step : steps) step = {step.damping, step.kick * kick_unit, step.drift * drift_unit};
  const double kept = (steps.empty() ? 1 : std::exchange(steps.front().damping, 1)) / drift_unit;
  Coefficients coefficients{
      find_amplitudes(plan, cosmology),
      {1 + first_drift * first_velocity, second + first_drift * second_velocity,
       kept * first_velocity, kept * second_velocity},
      std::move(steps)};
  if (outputs == Outputs::density) return coefficients;

  if (!coefficients.steps.empty()) coefficients.steps.back().drift = 0;
  for (Reading& reading : readings) {
    reading.drift *= drift_unit;
    reading.speed *= scales.peculiar_velocity(schedule.outputs()[reading.output].time);
  }
  coefficients.readings = std::move(readings);
  if (schedule.output_after(0))
    coefficients.start = {1, second, first_velocity / drift_unit, second_velocity / drift_unit};
  return coefficients;
}

void require_finite(const Coefficients& coefficients, const Cosmology& cosmology) {
  double sum = 0;
  for (const double amplitude : coefficients.amplitudes) sum += amplitude;
  for (const double weight : coefficients.weights) sum += weight;
  for (const Step& step : coefficients.steps) sum += step.damping + step.kick + step.drift;
  if (std::isfinite(sum)) return;
  refuse(
      "cosmology: with omega_m = {}, omega_lambda = {}, w0 = {} and wa = {}, H^2 is not positive "
      "throughout",
      cosmology.omega_m, cosmology.omega_lambda, cosmology.w0, cosmology.wa);
}

std::vector<Coefficients> find_slopes(const Plan& plan, Outputs outputs,
                                      const Parameters& parameters, const Cosmology& cosmology) {
  const auto& all = parameters.all();
  const auto shift = [&](std::size_t i) {
    return 1e-5 * std::max(std::abs(cosmology.*all[i].value), 0.1);
  };
  std::vector<Coefficients> sides(2 * all.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const double signed_shift = (side % 2 == 0 ? 1 : -1) * shift(side / 2);
    sides[side] = find_coefficients(plan, outputs,
                                    parameters.shifted(cosmology, all[side / 2], signed_shift));
  }
  std::vector<Coefficients> slopes;
  for (std::size_t i = 0; i < all.size(); ++i) {
    slopes.push_back(difference(std::move(sides[2 * i]), sides[2 * i + 1], 2 * shift(i)));
    require_finite(slopes.back(), cosmology);
  }
  return slopes;
}

LptSpec lpt_spec_of(const Plan& plan, const Coefficients& coefficients) {
  const GenerateConfig& generate = *plan.config.generate;
  const auto weight = [&](int i) { return static_cast<float>(coefficients.weights[i]); };
  return {.per_side = static_cast<int>(generate.per_side),
          .box = plan.internal_box(),
          .seed = generate.seed,
          .fixed = generate.fixed,
          .paired = generate.paired,
          .amplitudes = {coefficients.amplitudes.begin(), coefficients.amplitudes.end()},
          .position = {weight(0), weight(1)},
          .velocity = {weight(2), weight(3)}};
}

}  // namespace gpusim::model
