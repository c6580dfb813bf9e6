#include "sim/halos/halo_linking.hpp"

#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "kernels/halos/link_filter.hpp"

namespace gpusim {
namespace {

/// Masses within this factor of a type's least are of one level of resolution,
constexpr double level_width = 1.5;
/// if no further ones follow up to this factor.
constexpr double next_level = 1.9;

constexpr int gas_type = 0;
bool is_star_or_black_hole(int type) { return type == 4 || type == 5; }

struct MassSum {
  double count = 0;
  double mass = 0;
  double least = INFINITY;  ///< Of the positive ones.

  [[nodiscard]] double mean() const { return mass / count; }
};

/// The rows of one type, or its lightest particles.
struct Population {
  int type = 0;
  Interval rows;
  double heaviest = INFINITY;
  MassSum sum{};
};

/// Over all ranks.
MassSum sum_masses(const BoxInput& input, const Population& population) {
  MassSum own;
  const Interval rows = population.rows.within(input.ranks.share(input.labels.count));
  for (std::int64_t row = rows.first; row < rows.end(); ++row) {
    const double mass = input.labels.mass(row);
    if (mass > population.heaviest) continue;
    own = {own.count + 1, own.mass + mass, mass > 0 ? std::min(own.least, mass) : own.least};
  }
  MassSum all;
  for (const MassSum& part : input.ranks.join(std::vector{own})) {
    all = {all.count + part.count, all.mass + part.mass, std::min(all.least, part.least)};
  }
  return all;
}

std::vector<Population> list_types(const BoxInput& input) {
  std::vector<Population> types;
  std::int64_t first = 0;
  for (const TypeRange& range : input.labels.types) {
    Population& type = types.emplace_back(Population{range.type, {first, range.count}});
    type.sum = sum_masses(input, type);
    first += range.count;
  }
  return types;
}

/// Calls visit(row, cell) for this rank's rows, on a grid of `side` cells along the box.
template <typename Visit>
void visit_cells(const BoxInput& input, int side, Visit visit) {
  constexpr std::int64_t piece_rows = 1 << 18;
  std::vector<float> piece(3 * piece_rows);
  const PhaseSpaceSource::Columns axes{&piece[0], &piece[piece_rows], &piece[2 * piece_rows]};
  const Interval io_rows = input.ranks.share(input.labels.count);
  for (std::int64_t first = io_rows.first; first < io_rows.end(); first += piece_rows) {
    const std::int64_t rows = std::min(piece_rows, io_rows.end() - first);
    input.source->read_positions(first, rows, input.box_size / side, axes);
    for (std::int64_t i = 0; i < rows; ++i) {
      int cell = 0;
      for (const float* x : axes) cell = cell * side + std::min(static_cast<int>(x[i]), side - 1);
      visit(first + i, cell);
    }
  }
}

/// A zoom's fine particles leave much of the box to heavier ones. Gas, neutrinos or a second fluid
/// are light too, but they are wherever the rest of the matter is.
bool is_fine_region(const BoxInput& input, const Population& light) {
  constexpr double fewest = 64;
  constexpr double particles_in_a_cell = 4;  // If they filled the box.
  constexpr double least_mass_outside = 0.25;
  if (input.source == nullptr) return true;
  if (light.sum.count < fewest) return false;
  const auto side =
      static_cast<int>(std::clamp(std::cbrt(light.sum.count / particles_in_a_cell), 3., 16.));
  std::vector<std::uint64_t> light_count(static_cast<std::size_t>(side) * side * side);
  std::vector<double> heavy_mass(light_count.size());
  visit_cells(input, side, [&](std::int64_t row, int cell) {
    const double mass = input.labels.mass(row);
    if (mass > light.heaviest) {
      heavy_mass[cell] += mass;
    } else if (row >= light.rows.first && row < light.rows.end()) {
      ++light_count[cell];
    }
  });
  input.ranks.sum_all(light_count);
  double outside = 0;
  for (std::size_t cell = 0; cell < light_count.size(); ++cell) {
    if (light_count[cell] == 0) outside += heavy_mass[cell];
  }
  return input.ranks.sum_in_order(outside) > least_mass_outside * input.labels.total_mass;
}

/// Dark matter comes before gas, which is lighter still in a zoom that has both.
std::optional<Population> find_fine_particles(const BoxInput& input,
                                              std::vector<Population> types) {
  if (input.labels.masses.empty()) return std::nullopt;
  std::ranges::stable_sort(types, {}, [](const Population& population) {
    return std::pair(population.type == gas_type, population.sum.least);
  });
  for (Population& level : types) {
    if (is_star_or_black_hole(level.type) && input.labels.types.size() > 1) continue;
    level.heaviest = next_level * level.sum.least;
    const double count_below_next = sum_masses(input, level).count;
    level.heaviest = level_width * level.sum.least;
    level.sum = sum_masses(input, level);
    if (level.sum.count < count_below_next) continue;  // The tail of a continuous range.
    const bool has_heavier = input.ranks.any(std::ranges::any_of(
        input.labels.masses, [&](double mass) { return mass > level.heaviest; }));
    if (has_heavier && is_fine_region(input, level)) return level;
  }
  return std::nullopt;
}

std::vector<Population> choose_linking(const BoxInput& input, const std::vector<Population>& types,
                                       const std::vector<int>& asked) {
  std::vector<Population> chosen = types;
  if (!asked.empty()) {
    std::erase_if(
        chosen, [&](const Population& each) { return std::ranges::count(asked, each.type) == 0; });
    if (chosen.empty()) refuse("output.halo_types: there are no particles of these types");
    if (chosen.size() > LinkFilter::kMostRanges) {
      refuse("output.halo_types: the limit is {} types", LinkFilter::kMostRanges);
    }
    if (chosen.size() > 1) return chosen;
  }
  const std::optional<Population> fine = find_fine_particles(input, chosen);
  return fine ? std::vector{*fine} : chosen;
}

}  // namespace

std::optional<HaloLinking> find_halo_linking(const BoxInput& input, const OutputConfig& output,
                                             const Log& log) {
  const ParticleLabels& labels = input.labels;
  if (output.halo_types.empty() && labels.masses.empty()) return std::nullopt;
  const std::vector<Population> types = list_types(input);
  HaloLinking linking;
  MassSum linked;
  std::vector<std::string> names;
  for (const Population& population : choose_linking(input, types, output.halo_types)) {
    linking.rows.push_back(population.rows);
    if (population.sum.count < static_cast<double>(population.rows.count)) {
      linking.heaviest = population.heaviest;
    }
    linked = {linked.count + population.sum.count, linked.mass + population.sum.mass};
    names.push_back(std::to_string(population.type));
  }
  if (linked.count == static_cast<double>(labels.count)) return std::nullopt;

  // Gas and stars of the same resolution share the volume, as if Omega_b were taken from Omega_m.
  double mass = linked.mass;
  for (const Population& other : types) {
    const bool is_baryonic = other.type == gas_type || is_star_or_black_hole(other.type);
    const bool links = std::ranges::count(linking.rows, other.rows.first, &Interval::first) > 0;
    if (is_baryonic && !links && other.sum.mean() <= linked.mean()) mass += other.sum.mass;
  }
  const double box = input.box_size;
  linking.spacing = box * std::cbrt(mass / linked.count / labels.total_mass);
  log.note(fmt::format("  halos: {}{:.0f} particles of type {} link, at {:.6g} (output.halo_types)",
                       linking.heaviest > 0 ? "the lightest " : "", linked.count, listed(names),
                       output.linking_length * linking.spacing));
  return linking;
}

}  // namespace gpusim
