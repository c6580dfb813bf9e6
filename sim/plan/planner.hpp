#pragma once

#include <optional>

#include "sim/plan/accuracy/cheapest_plan.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// outline_plan() and then choose(), for one request and one input. They give the same plans, but
/// share one search for [accuracy] where they can.
class Planner {
 public:
  /// `request` must outlive it.
  explicit Planner(const Config& request) : given_(request) {}

  Plan outline(const InputFacts& facts);
  Plan choose(const InputFacts& facts, DeviceKind device);

 private:
  const Config& given_;
  std::optional<CheapestPlan> cheapest_;
};

}  // namespace gpusim
