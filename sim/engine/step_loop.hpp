#pragma once

#include <functional>

#include "sim/engine/engine.hpp"
#include "sim/engine/observers.hpp"

namespace gpusim {

/// What a driver adds to the loop.
struct StepHooks {
  /// Whether to return at a moment, or as soon after it as the particles can be read.
  StopsAt has_arrived = [](const Moment&) { return false; };

  /// Between a step and its observers, where a run is saved. If it gives false, the loop stops.
  std::function<bool()> after_step = [] { return true; };
  std::function<void()> after_observers = [] {};
};

/// Steps the engine to its end, or until a hook says so. Returns false if `after_step` did.
inline bool run_steps(Engine& engine, Observers& observers, const StepHooks& hooks) {
  const StopsAt stops_at = [&](const Moment& moment) {
    return hooks.has_arrived(moment) || observers.stop_at(moment);
  };
  observers.observe(engine);
  while (!engine.is_done() &&
         !(hooks.has_arrived(engine.now()) && engine.offers(Need::potentials))) {
    engine.step(stops_at);
    if (!hooks.after_step()) return false;
    observers.observe(engine);
    hooks.after_observers();
  }
  return true;
}

}  // namespace gpusim
