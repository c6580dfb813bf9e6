#include "sim/engine/or_compact.hpp"

#include <optional>

#include "io/input/fault.hpp"

namespace gpusim {

Config as_compact(Config request, int bytes) {
  request.particles.precision = PositionPrecision::compact;
  request.particles.bytes = bytes;
  std::erase(request.given_keys, "particles.precision");
  return request;
}

Plan or_compact(const Config& request, Plan plan, const std::function<Plan(const Config&)>& replan,
                const std::function<void(const Plan&)>& require_room) {
  const auto in_bytes = [&](int bytes) -> std::optional<Plan> {
    try {
      Plan compact = replan(as_compact(request, bytes));
      require_room(compact);
      return compact;
    } catch (const InputError&) {
      return std::nullopt;
    }
  };
  try {
    require_room(plan);
    return plan;
  } catch (const InputError& too_large) {
    for (const int bytes : {12, 8}) {
      const std::optional<Plan> compact = in_bytes(bytes);
      if (!compact) continue;
      if (bytes == 12 && request.particles.precision == PositionPrecision::automatic)
        return *compact;
      refuse(R"({}; it fits with particles.precision = "compact" and particles.bytes = {})",
             too_large.what(), bytes);
    }
    throw;
  }
}

}  // namespace gpusim
