#include "sim/plan/accuracy/step_history.hpp"

#include <algorithm>
#include <cmath>

#include "sim/cosmology/background.hpp"

namespace gpusim {
namespace {

/// More steps than these count as these.
TimeConfig with_fewer_steps(TimeConfig time) {
  constexpr std::int64_t kMostSteps = 4000;
  time.steps = std::clamp<std::int64_t>(time.accuracy ? 1 : time.steps.value_or(1), 1, kMostSteps);
  return time;
}

}  // namespace

Rehearsal::Rehearsal(const LinearField& field, const Numerics& run)
    : field_(field),
      spacing_(run.spacing),
      is_adaptive_(run.time.accuracy.has_value()),
      is_leapfrog_(!is_adaptive_ && run.time.integrator == Integrator::leapfrog),
      schedule_(with_fewer_steps(run.time), run.output_times),
      time_(*run.time.start),
      contrast_(0),
      momentum_(0),
      history_{.first_growth = field.growth(time_), .growth = field.growth(time_)} {
  if (!is_leapfrog_) return;
  const Background background(field.cosmology());
  const Growth growth = background.growth(time_);
  contrast_ = growth.first;
  momentum_ = growth.first * growth.first_rate * time_ * time_ * background.expansion_rate(time_);
}

std::vector<double> Rehearsal::output_times() const {
  std::vector<double> times;
  for (const Schedule::Output& output : schedule_.outputs()) times.push_back(output.time);
  return times;
}

const StepHistory& Rehearsal::advance_to(double a) {
  constexpr double kRounding = 1e-8;
  if (a <= time_ * (1 + kRounding)) return history_;
  while (steps_done_ < schedule_.steps() && schedule_.time(steps_done_ + 1) < a * (1 - kRounding)) {
    const double next = schedule_.time(++steps_done_);
    if (next > time_ * (1 + kRounding)) step_to(next, false);
  }
  step_to(a, true);
  if (is_leapfrog_) {
    const double exact = Background(field_.cosmology()).growth(a).first;
    history_.linear_error = std::abs(std::pow(contrast_ / exact, 2) - 1);
  }
  return history_;
}

void Rehearsal::step_to(double to, bool is_last) {
  const double from = std::exchange(time_, to);
  const double before = std::exchange(history_.growth, field_.growth(to));
  if (is_adaptive_) return;
  const double omega_m = field_.cosmology().omega_m;
  const Background background(field_.cosmology());
  const double middle = schedule_.middle(from, to);
  if (is_leapfrog_) {
    momentum_ += 1.5 * omega_m * contrast_ * background.time_integral(from, middle, 1);
    contrast_ += momentum_ * background.time_integral(from, to, 2);
    momentum_ += 1.5 * omega_m * contrast_ * background.time_integral(middle, to, 1);
  }
  const double share = 1 - before / history_.growth;
  history_.coarseness += share * (share * share - history_.coarseness);

  if (!is_last && history_.growth < 1.1 * growth_at_last_path_) return;  // It changes slowly.
  growth_at_last_path_ = history_.growth;
  const double a = (from + to) / 2;
  history_.last_step =
      (to - from) / a * std::sqrt(omega_m / (a * a * a)) / background.expansion_rate(a);
  const double halo_size =
      std::sqrt(field_.displacements((before + history_.growth) / 2, spacing_).collapsed);
  history_.longest_path = std::max(history_.longest_path, history_.last_step * halo_size);
}

}  // namespace gpusim
