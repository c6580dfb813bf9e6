#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/config/config.hpp"

namespace gpusim {

/// The times at which forces are evaluated, and those of them that are written. With adaptive
/// steps it has only the start and the output times, and the steps divide its intervals. Its size
/// does not depend on the number of steps. In a run that goes backwards, its times are the user's
/// with their signs turned, but for those of outputs().
class Schedule {
 public:
  struct Output {
    std::int64_t step;  ///< How many steps come before it.
    double time;        ///< As the user stated it.
  };

  /// `time` must be filled in. An output time inside a step splits it.
  Schedule(const TimeConfig& time, const std::vector<double>& output_times);

  [[nodiscard]] std::int64_t steps() const { return even_steps_ + std::ssize(splits_); }
  [[nodiscard]] double time(std::int64_t step) const;

  [[nodiscard]] double middle(double from, double to) const;

  /// In order. The last is the end.
  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }

  /// The number of the output that follows so many steps, if one does.
  [[nodiscard]] std::optional<std::int64_t> output_after(std::int64_t steps) const;

  /// Makes a step end at `wanted`, unless only rounding keeps one from it. Returns how many steps
  /// come before that time.
  std::int64_t split(double wanted);

 private:
  /// Of the evenly spaced steps, before any is split.
  [[nodiscard]] double boundary(std::int64_t step) const;

  StepSpacing spacing_;
  double sign_;
  double start_, end_;
  std::int64_t even_steps_;
  std::vector<Output> splits_;
  std::vector<Output> outputs_;
};

}  // namespace gpusim
