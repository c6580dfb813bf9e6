#include "io/input/label_reader.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>

#include "io/input/fault.hpp"
#include "io/input/storage/array_reader.hpp"
#include "io/input/storage/tiles.hpp"

namespace gpusim {
namespace {

/// The rows of one block that lie in a share.
struct Part {
  const ParticleBlock* block;
  Interval rows;           ///< Among the block's.
  std::int64_t block_row;  ///< Of the block's first, among the input's.
};

std::vector<Part> parts_of(const ParticleFile& file, const Interval& share) {
  std::vector<Part> parts;
  std::int64_t row = 0;
  for (const ParticleBlock& block : file.blocks) {
    const Interval rows = share.within({row, block.count});
    if (rows.count > 0) parts.push_back({&block, {rows.first - row, rows.count}, row});
    row += block.count;
  }
  return parts;
}

std::int64_t entries_for(const ParticleFile& file, const Interval& share) {
  return std::max<std::int64_t>(share.within({0, file.count}).count, 1);
}

/// Calls use(values, row) for each tile of some rows of `array`, in the type T, until a call
/// returns false. Returns whether none did.
template <typename T, typename Use>
bool all_tiles(const NumberArray& array, const Interval& part, Use use) {
  const auto reader = open_reader(array);
  std::atomic<bool> going = true;
  for_each_tile(part.first, part.count, reader->is_concurrent(),
                [&](std::int64_t first, std::int64_t rows) {
                  if (going && !use(read_tile<T>(*reader, first, rows), first)) going = false;
                });
  return going;
}

/// How many of the indices below `size` pass `test`. Without an early exit, it vectorises.
template <typename Test>
std::size_t count_passing(std::size_t size, Test test) {
  std::size_t passing = 0;
  for (std::size_t i = 0; i < size; ++i) passing += test(i) ? 1 : 0;
  return passing;
}

template <typename Use>
bool all_mass_tiles(const NumberArray& array, const Interval& part, Use use) {
  return array.type.fits_float() ? all_tiles<float>(array, part, use)
                                 : all_tiles<double>(array, part, use);
}

double checked_mass(double mass, const NumberArray& array, std::int64_t row) {
  if (!std::isfinite(mass)) {
    refuse("{}: the mass in row {} is {}, which is not finite", array.where, row, mass);
  }
  if (mass < 0) refuse("{}: the mass in row {} is negative ({})", array.where, row, mass);
  return mass;
}

double first_mass(const ParticleBlock& block) {
  if (!block.mass) return block.common_mass.value_or(0);
  return checked_mass(read_tile<double>(*open_reader(*block.mass), 0, 1).front(), *block.mass, 0);
}

bool all_masses_are(const Part& part, double mass) {
  const ParticleBlock& block = *part.block;
  if (!block.mass) return block.common_mass == mass;
  return all_mass_tiles(*block.mass, part.rows, [mass](auto values, std::int64_t /*row*/) {
    const auto is_equal = [&](std::size_t i) { return values[i] == mass; };
    return count_passing(values.size(), is_equal) == values.size();
  });
}

void copy_masses(const Part& part, double scale, double* out) {
  const ParticleBlock& block = *part.block;
  if (!block.mass) {
    std::fill_n(out, part.rows.count, first_mass(block) * scale);
    return;
  }
  const NumberArray& array = *block.mass;
  all_mass_tiles(array, part.rows, [&](auto values, std::int64_t row) {
    for (const double mass : values) {
      out[row - part.rows.first] = checked_mass(mass, array, row) * scale;
      ++row;
    }
    return true;
  });
}

/// Tile by tile, so that rounding stays small and the order is the same for any file layout.
double sum_of(const std::vector<double>& values) {
  const auto count = static_cast<std::int64_t>(values.size());
  std::vector<double> sums(count / tile_rows + 1);
  for_each_tile(0, count, true, [&](std::int64_t first, std::int64_t rows) {
    sums[first / tile_rows] = std::accumulate(&values[first], &values[first] + rows, 0.0);
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

/// Ids from `lowest_refused` to -1 are refused. Those below are unsigned ones with the top bit set.
template <typename T>
std::uint64_t checked_id(T id, const NumberArray& array, std::int64_t row,
                         std::int64_t lowest_refused) {
  constexpr std::string_view way_out = "input.id = \"none\" numbers the particles from 1";
  if constexpr (std::is_floating_point_v<T>) {
    // Past this, neighbouring ids were rounded onto each other when the file was written.
    const int digits = array.type.bytes >= 8 ? 53 : (array.type.bytes == 4 ? 24 : 11);
    if (!(id >= 0 && id <= static_cast<double>(std::int64_t{1} << digits) &&
          id == std::floor(id))) {
      refuse("{}: the id in row {} is {}, not a whole number from 0 to 2^{}; {}", array.where, row,
             id, digits, way_out);
    }
  } else if constexpr (std::is_signed_v<T>) {
    if (id < 0 && id >= lowest_refused)
      refuse("{}: the id in row {} is negative ({}); {}", array.where, row, id, way_out);
  }
  return static_cast<std::uint64_t>(id);
}

/// As all_tiles, in a type that holds every id of the array exactly.
template <typename Use>
bool all_id_tiles(const NumberArray& array, const Interval& part, Use use) {
  switch (array.type.kind) {
    case NumberKind::floating:
      return all_tiles<double>(array, part, use);
    case NumberKind::signed_integer:
      return all_tiles<std::int64_t>(array, part, use);
    case NumberKind::unsigned_integer:
      break;
  }
  return all_tiles<std::uint64_t>(array, part, use);
}

std::uint64_t first_id(const NumberArray& array, std::int64_t lowest_refused) {
  std::uint64_t id = 0;
  all_id_tiles(array, {0, 1}, [&](auto values, std::int64_t row) {
    id = checked_id(values.front(), array, row, lowest_refused);
    return true;
  });
  return id;
}

bool ids_count_from(const Part& part, std::uint64_t first, std::int64_t lowest_refused) {
  const NumberArray& array = *part.block->id;
  return all_id_tiles(array, part.rows, [&](auto values, std::int64_t row) {
    using Id = typename decltype(values)::value_type;
    const std::uint64_t start = first + part.block_row + row;
    const auto is_next = [&](std::size_t i) { return values[i] == static_cast<Id>(start + i); };
    return count_passing(values.size(), is_next) == values.size() &&
           checked_id(values.back(), array, row + values.size() - 1, lowest_refused) ==
               start + values.size() - 1;
  });
}

void copy_ids(const Part& part, std::int64_t lowest_refused, std::uint64_t* out) {
  const NumberArray& array = *part.block->id;
  all_id_tiles(array, part.rows, [&](auto values, std::int64_t row) {
    for (const auto id : values) {
      out[row - part.rows.first] = checked_id(id, array, row, lowest_refused);
      ++row;
    }
    return true;
  });
}

}  // namespace

bool has_masses(const ParticleFile& file) {
  return file.blocks.front().mass || file.blocks.front().common_mass;
}

void read_masses(const ParticleFile& file, double scale, ParticleLabels& labels,
                 const RowShare& share) {
  const std::vector<Part> parts = parts_of(file, share.rows);
  const double first = first_mass(file.blocks.front());
  labels.masses.clear();
  if (share.on_all(std::ranges::all_of(
          parts, [&](const Part& part) { return all_masses_are(part, first); }))) {
    labels.common_mass = first * scale;
    labels.total_mass = labels.common_mass * static_cast<double>(file.count);
  } else {
    labels.first_held = share.rows.first;
    labels.masses.resize(entries_for(file, share.rows));
    std::int64_t entry = 0;
    for (const Part& part : parts) {
      copy_masses(part, scale, &labels.masses[entry]);
      entry += part.rows.count;
    }
    labels.total_mass = share.sum(sum_of(labels.masses));
  }
  if (!(labels.total_mass > 0 && std::isfinite(labels.total_mass))) {
    const std::optional<NumberArray>& array = file.blocks.front().mass;
    refuse("{}: the total mass is {}, and must be positive and finite",
           array ? array->where : file.pieces.front().string(), labels.total_mass);
  }
}

void read_ids(const ParticleFile& file, ParticleLabels& labels, const RowShare& share,
              bool has_begun) {
  labels.ids.clear();
  labels.first_id = 1;
  if (!file.blocks.front().id) return;

  const std::vector<Part> parts = parts_of(file, share.rows);
  std::int64_t lowest_refused = std::numeric_limits<std::int64_t>::min();
  // Magneticum's snapshots keep flags in the highest bits.
  if (file.facts.ids_may_have_flags) lowest_refused = -(std::int64_t{1} << 56);
  if (has_begun) lowest_refused = 0;
  const std::uint64_t first = first_id(*file.blocks.front().id, lowest_refused);
  if (share.on_all(std::ranges::all_of(
          parts, [&](const Part& part) { return ids_count_from(part, first, lowest_refused); }))) {
    labels.first_id = first;
    return;
  }
  labels.first_held = share.rows.first;
  labels.ids.resize(entries_for(file, share.rows));
  std::int64_t entry = 0;
  for (const Part& part : parts) {
    copy_ids(part, lowest_refused, &labels.ids[entry]);
    entry += part.rows.count;
  }
}

}  // namespace gpusim
