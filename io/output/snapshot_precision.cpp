#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "io/output/snapshot_format.hpp"

namespace gpusim {
namespace {

bool double_is_asked_for(const SnapshotInfo& info) {
  return info.output.precision == Precision::twice ||
         (info.output.precision == Precision::automatic && info.input_is_double);
}

/// Readers square and sum what they load, so single precision must hold the square too.
bool suits_single(double value) { return value == 0 || (value > 1e-18 && value < 1e18); }

/// A quantity of the snapshot whose size does not suit single precision, in words.
std::optional<std::string> beyond_single(const SnapshotInfo& info, const ParticleLabels& labels) {
  const double box = info.universe.box_size;
  const double potential = info.universe.gravitational_constant * labels.total_mass / box;
  const auto odd_mass = std::find_if_not(labels.masses.begin(), labels.masses.end(), suits_single);
  const double mass = odd_mass != labels.masses.end() ? *odd_mass : labels.mass(0);
  const std::pair<std::string_view, double> scales[] = {
      {"a box", box},
      {"a mass", mass},
      {"velocities", std::sqrt(potential)},
      {"accelerations", info.output.acceleration ? potential / box : 0},
      {"a density", info.output.density ? labels.total_mass / box / box / box : 0}};
  for (const auto& [name, value] : scales) {
    if (!suits_single(value)) return fmt::format("{} of about {:.1e}", name, value);
  }
  return std::nullopt;
}

}  // namespace

bool snapshot_is_double(const SnapshotInfo& info, const ParticleLabels& labels) {
  return double_is_asked_for(info) || beyond_single(info, labels).has_value();
}

void report_precision(const SnapshotInfo& info, const ParticleLabels& labels, const Log& log) {
  if (double_is_asked_for(info)) return;
  const auto quantity = beyond_single(info, labels);
  if (!quantity) return;
  const std::string line = fmt::format(
      "output.precision: snapshots are written in double, as single would overflow or blur {}",
      *quantity);
  if (info.output.precision == Precision::single) {
    log.warn(line);
  } else {
    log.note(line);
  }
}

}  // namespace gpusim
