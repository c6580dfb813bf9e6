#pragma once

#include <optional>

#include "io/config/config.hpp"
#include "sim/plan/accuracy/linear_field.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

struct CheapestPlan {
  GravityConfig gravity;
  TimeConfig time;
  double seconds = 0;  ///< LoopTime::gpu_work.
  bool may_loosen_tree = false;
};

/// Searches the methods, meshes, softenings and steps that `config` leaves open, for those that
/// meet its [accuracy] at the least cost. `config` has its start, its end and its output times.
std::optional<CheapestPlan> find_cheapest_plan(const Config& config, const InputFacts& facts,
                                               const LinearField& field);

}  // namespace gpusim
