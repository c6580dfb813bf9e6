#include "sim/model/reversible_run.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/input/fault.hpp"
#include "kernels/adjoint/fields.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim::model {
namespace {

using adjoint::MotionArrays;

/// In boxes. Where no displacement seems longer, none has passed half of the box.
constexpr float kSafeDisplacement = 0.25F;

/// The part of the arrays that belongs to a reading.
template <class T>
MotionArrays<T> part_of(const MotionArrays<T>& all, const Reading& reading, std::int64_t count) {
  const auto part = [&](T* array) {
    return array == nullptr ? array : array + 3 * count * reading.output;
  };
  return {reading.adds ? nullptr : part(all.displacement), part(all.velocity)};
}

template <class T>
bool has_any(const MotionArrays<T>& arrays) {
  return arrays.displacement != nullptr || arrays.velocity != nullptr;
}

/// By a quarter of the run's span of scale factors, the particles have gone almost half their way.
std::size_t steps_before_sort(const Config& config) {
  const double start = *config.time.start;
  return Schedule(config.time, config.output.times).split(start + (*config.time.end - start) / 4);
}

}  // namespace

double CoefficientGradient::along(const Coefficients& slopes, std::size_t parameter) const {
  double sum = lpt.through_amplitudes[parameter] + start.through_amplitudes[parameter];
  for (std::size_t i = 0; i < lpt.weights.size(); ++i) {
    sum += lpt.weights[i] * slopes.weights[i];
    if (slopes.start) sum += start.weights[i] * (*slopes.start)[i];
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const auto factor : {&Step::damping, &Step::kick, &Step::drift})
      sum += steps[i].*factor * slopes.steps[i].*factor;
  }
  for (std::size_t i = 0; i < readings.size(); ++i) {
    for (const auto factor : {&Reading::drift, &Reading::speed})
      sum += readings[i].*factor * slopes.readings[i].*factor;
  }
  return unit * sum;
}

ReversibleRun::ReversibleRun(const Job& job, Coefficients coefficients, StageClock& clock,
                             std::function<void()> between_steps)
    : job_(job),
      coefficients_(std::move(coefficients)),
      clock_(clock),
      between_steps_(std::move(between_steps)),
      sums_{*job.device},
      domain_(
          job.plan.problem,
          {*job.device, job.pipeline.mapping(), job.plan.problem.count, job.plan.problem.format()},
          job.pipeline, clock),
      work_(domain_.workspace()),
      gravity_(make_gravity({work_, domain_.pipeline(), clock})),
      scratch_(*job.device, scratch_words(job)),
      lpt_(sums_, lpt_spec_of(job.plan, coefficients_), scratch_.data()),
      solver_(sums_, job.plan.problem, scratch_.data()),
      adjoints_(work_),
      motion_(sums_, work_, adjoints_),
      reversal_(sums_, work_),
      steps_before_sort_(steps_before_sort(job.plan.config)) {}

std::int64_t ReversibleRun::scratch_words(const Job& job) {
  return std::max(adjoint::LptFromNoise::scratch_words(job.plan.problem.lattice_side),
                  adjoint::SolverAdjoint::scratch_words(job.plan.problem));
}

std::uint64_t ReversibleRun::bytes_for(const Job& job, const Coefficients& coefficients) {
  return job.pipeline.bytes_for(job.plan.problem) + scratch_words(job) * sizeof(float) +
         adjoint::LptFromNoise::bytes_for(lpt_spec_of(job.plan, coefficients)) +
         adjoint::ParticleAdjoints::bytes_for(job.plan.problem.count);
}

void ReversibleRun::change(Coefficients coefficients) {
  coefficients_ = std::move(coefficients);
  lpt_.change(lpt_spec_of(job_.plan, coefficients_));
}

void ReversibleRun::set_slopes(const std::vector<Coefficients>& slopes) {
  std::vector<adjoint::AmplitudeSlopes> table(coefficients_.amplitudes.size());
  for (std::size_t parameter = 0; parameter < slopes.size(); ++parameter) {
    for (std::size_t i = 0; i < table.size(); ++i)
      table[i][parameter] = static_cast<float>(slopes[parameter].amplitudes[i]);
  }
  lpt_.set_slopes(table);
}

void ReversibleRun::forward(const float* noise, const MotionArrays<float>& motion) {
  clock_.time("generate", "lpt", [&] { lpt_.take_noise(noise); });
  motion_.stop_following();
  if (coefficients_.start) {
    clock_.time("displace", "lpt", [&] { lpt_.place(*coefficients_.start, work_.particles); });
    write_motion(start_reading(), 0, motion);
    if (coefficients_.steps.empty()) return;
  }
  // Following the particles across the faces takes a pass in each step, which few boxes need.
  if (run_steps(motion) > kSafeDisplacement && !std::exchange(follows_, true)) run_steps(motion);
}

float ReversibleRun::run_steps(const MotionArrays<float>& motion) {
  clock_.time("displace", "lpt", [&] {
    lpt_.place(coefficients_.weights, work_.particles);
    reversal_.note_start();
  });
  work_.patches.take_cost();  // That of an earlier run.
  work_.patches.boxes_outdated();
  if (job_.pipeline.reorders()) domain_.reorder();
  if (follows_ && has_any(motion)) motion_.start_following();

  float longest = 0;
  auto reading = coefficients_.readings.begin();
  for (std::size_t index = 0; index < coefficients_.steps.size(); ++index) {
    const Step& step = coefficients_.steps[index];
    gravity_->find_forces(true);
    gravity_->push({.kick = static_cast<float>(step.kick),
                    .drift = static_cast<float>(step.drift),
                    .damping = static_cast<float>(step.damping)});
    motion_.follow(step.drift);
    for (; reading != coefficients_.readings.end() && reading->step == index; ++reading)
      longest = std::max(longest, write_motion(*reading, reading->drift - step.drift, motion));
    sort_if_due(index + 1);
    between_steps_();
  }
  return longest;
}

// A backward run keeps the last order, so that the adjoints stay in place. The patches spread both
// ways from a sort, so one that comes midway serves it best.
void ReversibleRun::sort_if_due(std::size_t steps_done) {
  const std::size_t steps = coefficients_.steps.size();
  if (steps_done > steps_before_sort_ || steps_done == steps || !job_.pipeline.reorders()) return;
  const auto cost = static_cast<double>(work_.patches.take_cost().value_or(0));
  if (steps_done == 1) fresh_cost_ = cost;
  const double saved = 2 * static_cast<double>(steps) * (cost - fresh_cost_);
  if (steps_done == steps_before_sort_ &&
      saved > static_cast<double>(kSortCost * work_.problem.count))
    domain_.reorder();
}

float ReversibleRun::write_motion(const Reading& reading, double drift,
                                  const MotionArrays<float>& motion) {
  const MotionArrays<float> part = part_of(motion, reading, work_.problem.count);
  float longest = 0;
  if (!has_any(part)) return longest;
  clock_.time("motion", "", [&] {
    longest = motion_.write({job_.plan.scales.length, drift, reading.speed}, part, reading.adds);
    return work_.problem.count * (4 * sizeof(Vec3) + sizeof(Row));
  });
  return longest;
}

Reading ReversibleRun::start_reading() const {
  return {.speed = job_.plan.scales.peculiar_velocity(*job_.plan.config.time.start)};
}

void ReversibleRun::write_contrast(float* contrast) {
  const DensityField density = gravity_->find_density();
  clock_.time("contrast", "", [&] {
    adjoint::write_contrast(work_.device, density, work_.problem.mean_fixed_mass_per_cell(),
                            density.mesh.side, contrast);
  });
}

CoefficientGradient ReversibleRun::zero_gradient(double largest_adjoint) const {
  // A power of two changes no bit, and keeps the adjoints far from the ends of a float's range.
  return {.steps = std::vector(coefficients_.steps.size(), Step{.damping = 0}),
          .readings = std::vector<Reading>(coefficients_.readings.size()),
          .unit = largest_adjoint > 0 ? std::ldexp(1, std::ilogb(largest_adjoint)) : 1};
}

CoefficientGradient ReversibleRun::backward(const float* cotangent, float* by_noise,
                                            bool with_parameters) {
  const float largest = adjoint::largest_value(sums_, cotangent, work_.problem.mesh.cells());
  if (!std::isfinite(largest)) refuse("cotangent: a value is not finite in single precision");
  CoefficientGradient gradient = zero_gradient(largest);
  const std::vector<Step>& steps = coefficients_.steps;
  clock_.time("contrast_adjoint", "", [&] {
    adjoints_.start(solver_.start(cotangent, 1 / gradient.unit),
                    per_gradient(1 / double{work_.problem.mean_fixed_mass_per_cell()}),
                    steps.empty() ? 0 : static_cast<float>(steps.back().drift));
  });
  run_back({}, by_noise, with_parameters, gradient);
  return gradient;
}

CoefficientGradient ReversibleRun::backward(const MotionArrays<const float>& cotangents,
                                            float* by_noise, bool with_parameters) {
  const bool has_steps = !coefficients_.steps.empty();
  const std::int64_t outputs = has_steps ? coefficients_.readings.back().output + 1 : 1;
  const auto largest = [&](const float* values, const char* name) -> double {
    if (values == nullptr) return 0;
    const float found = adjoint::largest_value(sums_, values, 3 * work_.problem.count * outputs);
    if (!std::isfinite(found))
      refuse("cotangent: a value of \"{}\" is not finite in single precision", name);
    return found;
  };
  CoefficientGradient gradient = zero_gradient(
      std::max(largest(cotangents.displacement, "displacement") * job_.plan.scales.length,
               largest(cotangents.velocity, "velocity") * start_reading().speed));
  if (has_steps) {
    solver_.clear_sums();
    adjoints_.clear();
    run_back(cotangents, by_noise, with_parameters, gradient);
  }
  if (coefficients_.start) {
    adjoints_.clear();
    add_cotangents(start_reading(), cotangents, gradient.unit, false);
    clock_.time("generate_adjoint", "lpt", [&] {
      gradient.start = lpt_.pull_back(*coefficients_.start, work_.particles, adjoints_,
                                      {by_noise, gradient.unit, has_steps}, with_parameters);
    });
  }
  return gradient;
}

void ReversibleRun::run_back(const MotionArrays<const float>& cotangents, float* by_noise,
                             bool with_parameters, CoefficientGradient& gradient) {
  const std::vector<Step>& steps = coefficients_.steps;
  const std::vector<Reading>& readings = coefficients_.readings;
  const auto by_drift = [&](std::size_t step, double by_logarithm) {
    return steps[step].drift == 0 ? 0 : by_logarithm / steps[step].drift;
  };

  // Let Q be the sum of velocity . adjoint. Back through a drift or a reading, Q gains the
  // derivatives by the logarithms of its factors. Back through a kick, it loses that by the kick's,
  // and is that by the damping's.
  double before_next_kick = 0;
  for (std::size_t step = steps.size(), unread = readings.size(); step-- > 0;) {
    double from_readings = 0;
    while (unread > 0 && readings[unread - 1].step == step) {
      const Reading& reading = readings[--unread];
      const Reading by = add_cotangents(reading, cotangents, gradient.unit, with_parameters);
      from_readings += by.drift * reading.drift + by.speed * reading.speed;
      gradient.readings[unread] = by;
    }
    const auto [after_kick, gain] = undo_step(step);
    gradient.steps[step] = {.damping = (after_kick - gain) / steps[step].damping,
                            .kick = gain / steps[step].kick,
                            .drift = by_drift(step, after_kick - from_readings - before_next_kick)};
    before_next_kick = after_kick - gain;
    between_steps_();
  }

  const auto& weights = coefficients_.weights;
  clock_.time("generate_adjoint", "lpt", [&] {
    reversal_error_ = reversal_.distance();
    gradient.lpt = lpt_.pull_back(weights, work_.particles, adjoints_, {by_noise, gradient.unit},
                                  with_parameters);
  });

  // The first velocities are those that running backwards gets least right, and LPT has the true Q.
  const double at_start =
      gradient.lpt.weights[2] * weights[2] + gradient.lpt.weights[3] * weights[3];
  if (!steps.empty()) gradient.steps[0].drift += by_drift(0, at_start - before_next_kick);
}

Reading ReversibleRun::add_cotangents(const Reading& reading,
                                      const MotionArrays<const float>& cotangents, double unit,
                                      bool with_parameters) {
  const MotionArrays<const float> part = part_of(cotangents, reading, work_.problem.count);
  const double length = job_.plan.scales.length / unit;
  Reading by;
  if (!has_any(part)) return by;
  clock_.time("motion_adjoint", "", [&] {
    motion_.add_adjoints({length, reading.drift, reading.speed / unit}, part);
    if (!with_parameters) return;
    const auto [with_displacement, with_velocity] = motion_.overlaps(part);
    by = {.drift = length * with_displacement, .speed = with_velocity / unit};
  });
  return by;
}

adjoint::KickSums ReversibleRun::undo_step(std::size_t step) {
  const std::vector<Step>& steps = coefficients_.steps;
  if (solver_.needs_density()) solver_.see_density(gravity_->find_density());
  // A last step without a drift has left its potential on the mesh.
  if (solver_.needs_density() || step + 1 < steps.size() || steps[step].drift != 0)
    gravity_->find_forces(true);

  const std::uint64_t vector_bytes = work_.problem.count * sizeof(Vec3);
  const std::uint64_t field_bytes = work_.problem.mesh.cells() * sizeof(float);
  double unit = 0;
  clock_.time("gather_adjoint", "", [&] {
    unit = adjoints_.spread_forces(solver_.mesh(), solver_.sums());
    return 2 * vector_bytes + 4 * field_bytes;
  });
  LinearPotential by_density{};
  clock_.time("solve_adjoint", "", [&] { by_density = solver_.solve(unit); });
  clock_.time("deposit_adjoint", "", [&] {
    adjoints_.add_gradient(by_density, per_gradient(steps[step].kick));
    return 3 * vector_bytes + field_bytes;
  });
  adjoint::KickSums sums;
  clock_.time("step_back", "", [&] {
    sums = adjoints_.step_back(
        work_.potential(),
        {.kick = static_cast<float>(steps[step].kick),
         .damping = static_cast<float>(steps[step].damping),
         .earlier_drift = step > 0 ? static_cast<float>(steps[step - 1].drift) : 0});
    return 8 * vector_bytes + field_bytes;
  });
  return sums;
}

float ReversibleRun::per_gradient(double per_mass_unit) const {
  return static_cast<float>(per_mass_unit * work_.problem.masses.common *
                            work_.problem.mesh.cells_per_length);
}

}  // namespace gpusim::model
