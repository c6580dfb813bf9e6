#include "sim/model/reversible_run.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/input/fault.hpp"
#include "kernels/adjoint/fields.hpp"

namespace gpusim::model {

double CoefficientGradient::along(const Coefficients& slopes, std::size_t parameter) const {
  double sum = lpt.through_amplitudes[parameter];
  for (std::size_t i = 0; i < lpt.weights.size(); ++i) sum += lpt.weights[i] * slopes.weights[i];
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const auto factor : {&Step::damping, &Step::kick, &Step::drift})
      sum += steps[i].*factor * slopes.steps[i].*factor;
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
      reversal_(sums_, work_) {}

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

void ReversibleRun::forward(const float* noise) {
  clock_.time("generate", "lpt", [&] {
    lpt_.generate(noise, work_.particles);
    reversal_.note_start();
  });
  // Only here: the patches then follow their particles both ways, and the adjoints stay in place.
  work_.patches.boxes_outdated();
  if (job_.pipeline.reorders()) domain_.reorder();
  for (const Step& step : coefficients_.steps) {
    gravity_->find_forces(true);
    gravity_->push({.kick = static_cast<float>(step.kick),
                    .drift = static_cast<float>(step.drift),
                    .damping = static_cast<float>(step.damping)});
    between_steps_();
  }
}

void ReversibleRun::write_contrast(float* contrast) {
  const DensityField density = gravity_->find_density();
  clock_.time("contrast", "", [&] {
    adjoint::write_contrast(work_.device, density, work_.problem.mean_fixed_mass_per_cell(),
                            density.mesh.side, contrast);
  });
}

CoefficientGradient ReversibleRun::backward(const float* cotangent, float* by_noise,
                                            bool with_parameters) {
  const float largest = adjoint::largest_value(sums_, cotangent, work_.problem.mesh.cells());
  if (!std::isfinite(largest)) refuse("cotangent: a value is not finite in single precision");
  const std::vector<Step>& steps = coefficients_.steps;
  // A power of two changes no bit, and keeps the adjoints far from the ends of a float's range.
  CoefficientGradient gradient{{}, steps, largest > 0 ? std::ldexp(1, std::ilogb(largest)) : 1};
  start_backward(cotangent, 1 / gradient.unit);

  // Let Q be the sum of velocity . adjoint. Back through a drift, Q gains the derivative by the
  // drift's logarithm. Back through a kick, it loses that by the kick's, and is that by the
  // damping's.
  double before_next_kick = 0;
  for (std::size_t step = steps.size(); step-- > 0;) {
    const auto [after_kick, gain] = undo_step(step);
    gradient.steps[step] = {.damping = (after_kick - gain) / steps[step].damping,
                            .kick = gain / steps[step].kick,
                            .drift = (after_kick - before_next_kick) / steps[step].drift};
    before_next_kick = after_kick - gain;
    between_steps_();
  }

  clock_.time("generate_adjoint", "lpt", [&] {
    reversal_error_ = reversal_.distance();
    gradient.lpt =
        lpt_.pull_back(work_.particles, adjoints_, gradient.unit, by_noise, with_parameters);
  });

  // The first velocities are those that running backwards gets least right, and LPT has the true Q.
  const auto& weights = coefficients_.weights;
  const double at_start =
      gradient.lpt.weights[2] * weights[2] + gradient.lpt.weights[3] * weights[3];
  if (!steps.empty()) gradient.steps[0].drift += (at_start - before_next_kick) / steps[0].drift;
  return gradient;
}

void ReversibleRun::start_backward(const float* cotangent, double factor) {
  const std::vector<Step>& steps = coefficients_.steps;
  clock_.time("contrast_adjoint", "", [&] {
    adjoints_.start(solver_.start(cotangent, factor),
                    per_gradient(1 / double{work_.problem.mean_fixed_mass_per_cell()}),
                    steps.empty() ? 0 : static_cast<float>(steps.back().drift));
  });
}

adjoint::KickSums ReversibleRun::undo_step(std::size_t step) {
  const std::vector<Step>& steps = coefficients_.steps;
  if (solver_.needs_density()) solver_.see_density(gravity_->find_density());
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
