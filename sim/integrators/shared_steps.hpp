#pragma once

#include <cstdint>

#include "sim/engine/propagator.hpp"
#include "sim/integrators/time_state.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim {

/// What the propagators have in common whose particles all take the same steps along a schedule.
class SharedSteps : public Propagator {
 public:
  [[nodiscard]] Moment now() const override;
  double stop_at(double time) override { return schedule_.time(schedule_.split(time)); }
  [[nodiscard]] std::int64_t evaluations() const override { return evaluations_; }
  [[nodiscard]] Entries save() const override;
  void load(const Entries& entries) override;

 protected:
  explicit SharedSteps(const Config& config)
      : schedule_(config.time, config.output.times),
        state_(TimeState::synchronous(0, 0, schedule_.time(0))) {}

  [[nodiscard]] bool is_at_end() const { return state_.interval == schedule_.steps(); }

  Schedule schedule_;
  TimeState state_;
  std::int64_t evaluations_ = 0;
};

}  // namespace gpusim
