#include "io/output/swift_types.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gpusim {
namespace {

/// SWIFT softens type 2 by the mean density, which a static run lacks.
int type_that_swift_runs(const Universe& universe, int type) {
  return std::clamp(type, 1, universe.cosmology ? 2 : 1);
}

}  // namespace

int swift_type(const SnapshotInfo& info, int type) {
  return info.is_initial_conditions ? type_that_swift_runs(info.universe, type) : type;
}

void report_swift_types(const SnapshotInfo& info, const std::vector<TypeRange>& types,
                        const Log& log) {
  if (info.output.format != SnapshotFormat::swift) return;
  std::vector<std::string> others;
  for (const TypeRange& range : types) {
    const int type = type_that_swift_runs(info.universe, range.type);
    if (type == range.type) continue;
    others.push_back(info.is_initial_conditions ? fmt::format("{} as {}", range.type, type)
                                                : fmt::to_string(range.type));
  }
  if (others.empty()) return;
  if (info.is_initial_conditions) {
    log.note(fmt::format("so that SWIFT runs every particle, the file has type {}",
                         fmt::join(others, ", ")));
    return;
  }
  log.warn(
      fmt::format("the snapshots keep type {}, which SWIFT would take for its background, gas, "
                  "sinks, stars, black holes or neutrinos; before SWIFT starts from one, convert "
                  "it with time.steps = 0",
                  fmt::join(others, ", ")));
}

}  // namespace gpusim
