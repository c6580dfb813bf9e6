#pragma once

#include <cstdint>
#include <vector>

#include "io/config/config.hpp"

namespace gpusim {

/// The times at which forces are evaluated, and those of them that are written.
class Schedule {
 public:
  struct Output {
    std::int64_t step;  ///< How many steps come before it.
    double time;        ///< As the user stated it.
  };

  /// `time` must be filled in. An output time inside a step splits it.
  Schedule(const TimeConfig& time, const std::vector<double>& output_times);

  [[nodiscard]] std::int64_t steps() const { return static_cast<std::int64_t>(times_.size()) - 1; }
  [[nodiscard]] double time(std::int64_t step) const { return times_[step]; }

  /// The middle of the step that starts at time(step). Before the start and past the end, where
  /// there is no step, it is the start or the end.
  [[nodiscard]] double middle(std::int64_t step) const;

  /// In order. The last is the end.
  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }

 private:
  StepSpacing spacing_;
  std::vector<double> times_;
  std::vector<Output> outputs_;
};

}  // namespace gpusim
