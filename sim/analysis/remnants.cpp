#include "sim/analysis/remnants.hpp"

#include <algorithm>
#include <unordered_map>

#include "io/input/fault.hpp"

namespace gpusim {

void require_self_gravity(const Plan& plan, std::string_view key) {
  if (!plan.universe.isolated)
    refuse("{}: only an isolated system has a bound remnant, and this box is periodic", key);
  if (plan.config.gravity.method == GravityMethod::none)
    refuse(R"({}: nothing is bound under gravity.method = "none")", key);
}

std::vector<std::uint8_t> choose_candidates(const ParticleLabels& labels, const OutputConfig& keys,
                                            std::string_view prefix) {
  const std::vector<int>& types = keys.bound_types;
  for (const int type : types) {
    if (std::ranges::count(labels.types, type, &TypeRange::type) == 0)
      refuse("{}types: there are no particles of type {}", prefix, type);
  }
  const std::vector<std::int64_t>& range = keys.bound_id_range;
  if (!range.empty() && (range.size() != 2 || range[0] > range[1]))
    refuse("{}id_range: it must be [first, last], in that order", prefix);

  std::unordered_map<std::int64_t, bool> is_found;
  for (const std::int64_t id : keys.bound_ids) is_found[id] = false;
  std::vector<std::uint8_t> is_candidate;
  is_candidate.reserve(labels.count);
  for (const TypeRange& rows : labels.types) {
    const bool has_type = types.empty() || std::ranges::count(types, rows.type) > 0;
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const auto id = static_cast<std::int64_t>(labels.id(std::ssize(is_candidate)));
      const auto listed = is_found.find(id);
      if (listed != is_found.end()) listed->second = true;
      const bool has_id = (is_found.empty() || listed != is_found.end()) &&
                          (range.empty() || (range[0] <= id && id <= range[1]));
      is_candidate.push_back(has_type && has_id ? 1 : 0);
    }
  }
  for (const std::int64_t id : keys.bound_ids) {
    if (!is_found[id])
      refuse("{}ids: no particle has the id {}", prefix, static_cast<std::uint64_t>(id));
  }
  if (std::ranges::count(is_candidate, 1) == 0) {
    refuse("{}{}: no particle is among those chosen", prefix, range.empty() ? "ids" : "id_range");
  }
  return is_candidate;
}

Remnants::Remnants(const Plan& plan, Device& device, const std::vector<std::uint8_t>& is_candidate)
    : plan_(plan),
      finder_(device, plan.problem, plan.scales.potential / std::pow(plan.scales.momentum, 2),
              Remnant::kShares, is_candidate) {}

Remnant Remnants::find(const Readout& seen) {
  const RemnantFinder::Result found = finder_.find(seen.by_row());
  const double time = seen.moment.time;
  if (found.count == 0) return {time};
  const Scales& scales = plan_.scales;
  const Universe& universe = plan_.universe;
  Remnant remnant{time,
                  found.mass * scales.mass_unit,
                  found.count,
                  universe.origin_at(time),
                  universe.bulk_velocity,
                  found.radii};
  for (int axis = 0; axis < 3; ++axis) {
    remnant.centre[axis] += found.centre[axis] * scales.length;
    remnant.velocity[axis] += found.velocity[axis] * scales.momentum;
  }
  for (double& radius : remnant.radii) radius *= scales.length;
  return remnant;
}

}  // namespace gpusim
