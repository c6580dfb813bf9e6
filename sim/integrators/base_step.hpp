#pragma once

#include <bit>
#include <cstdint>

#include "kernels/particles/step_levels.hpp"
#include "sim/integrators/time_state.hpp"
#include "sim/system/particle_system.hpp"

namespace gpusim {

/// The time line of individual steps, from one moment at which all of them end to the next. It is
/// counted in ticks, which are the steps of the deepest level that there can be.
class BaseStep {
 public:
  /// Between two times of the run.
  struct Place {
    double start = 0, end = 0;
    std::uint64_t tick = 0;
  };

  BaseStep(const ParticleSystem& system, const Place& place);

  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] double length() const { return place_.end - place_.start; }
  [[nodiscard]] double time() const {
    return is_done() ? place_.end : place_.start + share() * length();
  }
  [[nodiscard]] double share() const { return static_cast<double>(place_.tick) / kTicks; }
  [[nodiscard]] bool is_done() const { return place_.tick == kTicks; }

  /// Steps on this level and the deeper ones end now, and may begin.
  [[nodiscard]] int least_level() const {
    return kLevels - 1 - std::countr_zero(place_.tick | kTicks);
  }

  /// The coarsest whose steps are no longer than that, but for rounding.
  [[nodiscard]] int level_of(double step) const;

  [[nodiscard]] const StepRate& kick_rate() const { return kick_rate_; }

  /// Goes on by a step of that level. Returns the factor of its drift.
  float advance(int level);

 private:
  static constexpr std::uint64_t kTicks = std::uint64_t{1} << (kLevels - 1U);

  Place place_;
  StepRate kick_rate_, drift_rate_;
};

/// The end of a step of at most `longest`, which halving the span from `start` to `stop` again and
/// again gives. Steps within such steps keep their lengths exactly, for as long as they suffice.
double step_by_halving(const TimeState& state, double start, double stop, double longest);

}  // namespace gpusim
