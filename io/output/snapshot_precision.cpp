#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/output/snapshot_format.hpp"

namespace gpusim {
namespace {

bool follows_input(const SnapshotInfo& info) {
  return info.output.precision == Precision::automatic || info.is_small();
}

bool double_is_asked_for(const SnapshotInfo& info) {
  return info.output.precision == Precision::twice ||
         (follows_input(info) && (info.input_is_double || info.is_extended));
}

/// Readers square and sum what they load, so single precision must hold the square too.
bool suits_single(double value) { return value == 0 || (value > 1e-18 && value < 1e18); }

/// A quantity of the snapshot whose size does not suit single precision, in words.
std::optional<std::string> beyond_single(const SnapshotInfo& info, const ParticleLabels& labels) {
  const Universe& universe = info.universe;
  const double size = universe.isolated ? universe.radius : universe.box_size;
  const double potential = universe.gravitational_constant * labels.total_mass / size;
  const auto odd_mass = std::find_if_not(labels.masses.begin(), labels.masses.end(), suits_single);
  const double mass = odd_mass != labels.masses.end() ? *odd_mass : labels.mass(labels.first_held);
  const std::pair<std::string_view, double> scales[] = {
      {universe.isolated ? "a radius" : "a box", size},
      {"a mass", mass},
      {"velocities", std::sqrt(potential)},
      {"accelerations", info.output.acceleration ? potential / size : 0},
      {"potentials", info.output.potential ? potential : 0},
      {"a density", info.output.density ? labels.total_mass / size / size / size : 0}};
  for (const auto& [name, value] : scales) {
    if (!suits_single(value)) return fmt::format("{} of about {:.1e}", name, value);
  }
  return std::nullopt;
}

/// Whether adding the origin or the bulk velocity back would cost single precision over four bits.
bool is_far_from_zero(const SnapshotInfo& info, const ParticleLabels& labels) {
  const Universe& universe = info.universe;
  const auto exceeds = [](const std::array<double, 3>& zero, double scale) {
    return std::ranges::any_of(zero, [&](double x) { return std::abs(x) > 16 * scale; });
  };
  return universe.isolated &&
         (exceeds(universe.origin_at(info.time), universe.radius) ||
          exceeds(universe.bulk_velocity, std::sqrt(universe.gravitational_constant *
                                                    labels.total_mass / universe.radius)));
}

}  // namespace

bool snapshot_is_double(const SnapshotInfo& info, const ParticleLabels& labels) {
  return double_is_asked_for(info) || beyond_single(info, labels).has_value() ||
         (follows_input(info) && is_far_from_zero(info, labels));
}

void report_precision(const SnapshotInfo& info, const ParticleLabels& labels, const Log& log) {
  if (double_is_asked_for(info)) return;
  const bool is_single = info.output.precision == Precision::single;
  if (const auto quantity = beyond_single(info, labels)) {
    const std::string line =
        "output.precision: snapshots are written in double, as single would overflow or blur " +
        *quantity;
    return is_single ? log.warn(line) : log.note(line);
  }
  if (!is_far_from_zero(info, labels)) return;
  const std::string blurred = "a system so far from the origin, or so fast";
  if (is_single)
    return log.warn("output.precision: single blurs " + blurred + "; double would not");
  log.note("output.precision: snapshots are written in double, as single would blur " + blurred);
}

}  // namespace gpusim
