#include <algorithm>
#include <cmath>
#include <span>

#include "sim/plan/lattice.hpp"
#include "sim/plan/survey/doubts.hpp"

// HDF5 keeps no record of which rows of a contiguous dataset were written, and a raw file has none
// at all. But measured values do not repeat, and those of a lattice all repeat alike: one value
// that repeats far longer than any other is a gap.

namespace gpusim {
namespace {

constexpr std::int64_t kShortestGap = 8;
constexpr std::int64_t kFewestRows = 32;  ///< Fewer may have been typed by hand.
constexpr int kVelocity = 3, kId = 6;     ///< Places among ParticleScan::Columns.

/// Such as 0, -1, -999 or netCDF's 9.97e36.
bool holds_fill_value(const Repeats& column) {
  const auto value = std::bit_cast<double>(column.longest.bits);
  return value == 0 || value == -1 || (std::abs(value) >= 99 && value == std::floor(value));
}

bool stands_out(const Repeats& column, std::int64_t shortest) {
  return column.longest.length >= shortest && column.longest.length > 2 * column.runner_up;
}

bool has_odd_streak(const Repeats& column) {
  return stands_out(column, kShortestGap) && column.longest.length > 4 * column.runner_up &&
         column.changes >= kShortestGap;
}

bool has_gap(const Repeats& column) { return has_odd_streak(column) && holds_fill_value(column); }

bool is_irregular(const Repeats& column) { return column.longest.length < kShortestGap; }

/// Whether some consecutive rows hold one vector.
bool coincide(std::span<const Repeats> axes) {
  return std::ranges::all_of(axes, [&](const Repeats& axis) {
    return stands_out(axis, 3) && holds_fill_value(axis) &&
           axis.longest.first == axes[0].longest.first;
  });
}

std::optional<int> column_with_gap(const ParticleScan::Columns& columns, const Evidence& seen) {
  const auto positions = std::span(columns).first(3);
  // Tracers may start from one point, or in families that share some coordinates.
  if (coincide(positions) && (seen.has_gravity() || coincide(std::span(columns).first(kId))))
    return 0;
  if (!seen.has_gravity() || seen.labels.count < kFewestRows) return std::nullopt;
  // An exact lattice may well be at rest, beside particles that move.
  const bool has_lattice = std::ranges::any_of(
      positions, [](const Repeats& axis) { return axis.runner_up >= kShortestGap; });
  // One writer does not leave out the first rows, so those of a static system are meant.
  const bool may_begin_cold = !seen.universe.cosmology && seen.file.pieces.size() <= 1;
  const auto gaps = std::ranges::count_if(std::span(columns).first(kId), has_gap);
  for (int axis = 0; axis < 3; ++axis) {
    const bool in_position = has_gap(columns[axis]);
    const bool in_velocity = has_gap(columns[kVelocity + axis]) && !has_lattice &&
                             !(may_begin_cold && columns[kVelocity + axis].longest.first == 0);
    if (in_position && in_velocity && gaps == 2) continue;  // A thin disc.
    if (in_position || in_velocity) return in_position ? axis : kVelocity + axis;
  }
  return has_odd_streak(columns[kId]) ? std::optional(kId) : std::nullopt;
}

/// A cosmological field has no symmetry: no coordinate is constant while its fellows vary.
std::optional<int> constant_column(const ParticleScan::Columns& columns, const Evidence& seen) {
  if (!seen.universe.cosmology || seen.labels.count < kFewestOfAField) return std::nullopt;
  for (int column = 0; column < kId; ++column) {
    const int field = column / 3 * 3;
    const auto is_alive = [&](int other) {
      return other == column || (other / 3 * 3 != field && other % 3 != column % 3) ||
             is_irregular(columns[other]);
    };
    if (columns[column].changes == 0 && !is_irregular(columns[column]) &&
        std::ranges::all_of(std::array{0, 1, 2, 3, 4, 5}, is_alive))
      return column;
  }
  return std::nullopt;
}

std::string describe_gap(const ParticleFile& file, int column, const Repeats::Streak& streak) {
  std::int64_t row = streak.first;
  auto block = file.blocks.begin();
  for (; row >= block->count; ++block) row -= block->count;
  const VectorArrays arrays = column == kId
                                  ? VectorArrays{*block->id}
                                  : (column < kVelocity ? block->position : block->velocity);
  return fmt::format(
      "{}: at least {} rows from row {} on all hold {}, as if they were never written; {} takes "
      "them as they are",
      arrays[arrays.size() == 3 ? column % 3 : 0].where, streak.length, row,
      column == kId ? fmt::format("the id {}", streak.bits)
                    : fmt::format("{:.6g}", std::bit_cast<double>(streak.bits)),
      column == kId
          ? "input.id = \"none\" numbers the particles anew, and input.check_values = false"
          : "input.check_values = false");
}

}  // namespace

Doubt doubt_unwritten_rows(const Evidence& seen) {
  std::vector<ParticleScan::Columns> groups;
  ParticleScan::Columns all{};
  for (const auto& [type, columns] : seen.scan.repeats) {
    groups.push_back(columns);
    for (int i = kVelocity; i < kId; ++i) all[i].add(columns[i]);
    for (int i = 0; i < kVelocity; ++i)
      all[i].runner_up = std::max(all[i].runner_up, columns[i].runner_up);
  }
  // In a static run, one type may be at rest.
  if (seen.universe.cosmology) groups.push_back(all);
  for (const ParticleScan::Columns& columns : groups) {
    std::optional<int> column = column_with_gap(columns, seen);
    if (!column && columns[0].longest.length > 0) column = constant_column(columns, seen);
    if (column && (*column / 3 != 1 || !seen.file.blocks.front().velocity.empty()))
      return describe_gap(seen.file, *column, columns[*column].longest);
  }
  const ParticleScan::Sums& sums = seen.scan.sums;
  if (sums.heaviest >= 1e19 && sums.heaviest > 1e15 * sums.lightest &&
      seen.labels.total_mass >= kShortestGap * sums.heaviest) {
    return fmt::format(
        "{}: many masses are {:.6g}, like the fill value of rows that were never written; "
        "input.check_values = false takes them as they are",
        seen.name(), sums.heaviest / seen.facts.factor_of_h);
  }
  return std::nullopt;
}

}  // namespace gpusim
