#pragma once

#include <functional>

#include "io/output/progress.hpp"
#include "sim/checkpoint/checkpoint_trigger.hpp"
#include "sim/engine/engine.hpp"
#include "sim/engine/observers.hpp"

namespace gpusim {

/// Zero where they are adaptive.
std::int64_t planned_steps(const Config& config);

/// Steps the engine to its end, with the observers between the steps. `save` writes a checkpoint.
/// Returns false if it had to stop early, with one.
bool run_to_end(const Job& job, Engine& engine, Observers& observers, Progress& progress,
                const std::function<void()>& save);

}  // namespace gpusim
