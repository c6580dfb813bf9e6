#pragma once

#include <functional>

#include "sim/plan/plan.hpp"

namespace gpusim {

/// `plan`, if require_room(plan) lets it pass. If that throws InputError, and the request leaves
/// the precision open, it is the same run in 12 compact bytes, if that can be planned and passes.
/// Otherwise the error goes on, and says whether some compact particles would have fitted.
Plan or_compact(const Config& request, Plan plan, const std::function<Plan(const Config&)>& replan,
                const std::function<void(const Plan&)>& require_room);

/// That request with compact particles, which are then not the user's choice.
Config as_compact(Config request, int bytes);

}  // namespace gpusim
