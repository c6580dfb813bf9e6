#pragma once

#include <cstdint>

#include "kernels/particles/step_levels.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// The time line of individual steps, from one moment at which all of them end to the next. It is
/// counted in ticks, which are the steps of the deepest level that there can be.
class LongStep {
 public:
  /// Between those times of the run.
  LongStep(const Plan& plan, double start, double end);

  [[nodiscard]] double length() const { return end_ - start_; }
  [[nodiscard]] double time() const { return is_done() ? end_ : start_ + share() * length(); }
  [[nodiscard]] double share() const { return static_cast<double>(tick_) / kTicks; }
  [[nodiscard]] bool is_done() const { return tick_ == kTicks; }

  /// Steps on this level and the deeper ones end now, and may begin.
  [[nodiscard]] int least_level() const;

  [[nodiscard]] const StepRate& kick_rate() const { return kick_rate_; }

  /// Goes on by a step of that level. Returns the factor of its drift.
  float advance(int level);

 private:
  static constexpr std::uint64_t kTicks = std::uint64_t{1} << (kLevels - 1U);

  double start_, end_;
  StepRate kick_rate_, drift_rate_;
  std::uint64_t tick_ = 0;
};

}  // namespace gpusim
