#include "sim/plan/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace gpusim {

Schedule::Schedule(const TimeConfig& time, const std::vector<double>& output_times)
    : spacing_(time.spacing),
      sign_(time.runs_backwards() ? -1 : 1),
      start_(sign_ * *time.start),
      end_(sign_ * time.end.value_or(*time.start)),
      even_steps_(time.steps.value_or(1)) {
  std::vector<double> in_order = output_times;
  if (sign_ < 0) std::ranges::reverse(in_order);
  for (const double wanted : in_order) {
    const std::int64_t step = split(sign_ * wanted);
    if (step < steps() && !output_after(step)) outputs_.push_back({step, wanted});
  }
  outputs_.push_back({steps(), sign_ * this->time(steps())});
}

double Schedule::boundary(std::int64_t step) const {
  if (step == 0) return start_;
  if (step == even_steps_) return end_;
  const double fraction = static_cast<double>(step) / static_cast<double>(even_steps_);
  return spacing_ == StepSpacing::log ? start_ * std::pow(end_ / start_, fraction)
                                      : start_ + (end_ - start_) * fraction;
}

double Schedule::time(std::int64_t step) const {
  const auto later = std::ranges::lower_bound(splits_, step, {}, &Output::step);
  if (later != splits_.end() && later->step == step) return later->time;
  return boundary(step - (later - splits_.begin()));
}

std::optional<std::int64_t> Schedule::output_after(std::int64_t steps) const {
  const auto output = std::ranges::lower_bound(outputs_, steps, {}, &Output::step);
  if (output == outputs_.end() || output->step != steps) return std::nullopt;
  return output - outputs_.begin();
}

std::int64_t Schedule::split(double wanted) {
  const auto rounding = [&](std::int64_t step) {
    return 1e-8 * (boundary(step + 1) - boundary(step));
  };
  std::int64_t even = 0;  // Bisects for the even step that `wanted` lies in.
  for (std::int64_t past = even_steps_; even < past;) {
    const std::int64_t step = (even + past) / 2;
    if (wanted < boundary(step + 1) - rounding(step)) {
      past = step;
    } else {
      even = step + 1;
    }
  }
  const auto later = std::ranges::upper_bound(splits_, wanted, {}, &Output::time);
  const std::int64_t before = even + (later - splits_.begin());
  if (even == even_steps_ || wanted <= time(before) + 2 * rounding(even)) return before;

  const auto added = splits_.insert(later, {before + 1, wanted});
  for (auto each = added + 1; each != splits_.end(); ++each) ++each->step;
  for (auto each = outputs_.rbegin(); each != outputs_.rend() && each->step > before; ++each)
    ++each->step;
  return before + 1;
}

double Schedule::middle(double from, double to) const {
  return spacing_ == StepSpacing::log ? sign_ * std::sqrt(from * to) : (from + to) / 2;
}

}  // namespace gpusim
