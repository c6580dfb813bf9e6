#include "io/input/label_reader.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/input/fault.hpp"
#include "io/input/storage/array_reader.hpp"
#include "io/input/storage/tiles.hpp"

namespace gpusim {
namespace {

/// Calls use(values, row) for each tile of `array`, in the type T, until a call returns false.
/// Returns whether none did.
template <typename T, typename Use>
bool all_tiles(const NumberArray& array, Use use) {
  const auto reader = open_reader(array);
  std::atomic<bool> going = true;
  for_each_tile(0, array.rows, reader->is_concurrent(), [&](std::int64_t first, std::int64_t rows) {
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
bool all_mass_tiles(const NumberArray& array, Use use) {
  return array.type.fits_float() ? all_tiles<float>(array, use) : all_tiles<double>(array, use);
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

bool all_masses_are(const ParticleBlock& block, double mass) {
  if (!block.mass) return block.common_mass == mass;
  return all_mass_tiles(*block.mass, [mass](auto values, std::int64_t /*row*/) {
    const auto is_equal = [&](std::size_t i) { return values[i] == mass; };
    return count_passing(values.size(), is_equal) == values.size();
  });
}

void copy_masses(const ParticleBlock& block, double scale, double* out) {
  if (!block.mass) {
    std::fill_n(out, block.count, first_mass(block) * scale);
    return;
  }
  const NumberArray& array = *block.mass;
  all_mass_tiles(array, [&](auto values, std::int64_t row) {
    for (const double mass : values) {
      out[row] = checked_mass(mass, array, row) * scale;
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

template <typename T>
std::uint64_t checked_id(T id, const NumberArray& array, std::int64_t row) {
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
    if (id < 0) refuse("{}: the id in row {} is negative ({}); {}", array.where, row, id, way_out);
  }
  return static_cast<std::uint64_t>(id);
}

/// As all_tiles, in a type that holds every id of the array exactly.
template <typename Use>
bool all_id_tiles(const NumberArray& array, Use use) {
  switch (array.type.kind) {
    case NumberKind::floating:
      return all_tiles<double>(array, use);
    case NumberKind::signed_integer:
      return all_tiles<std::int64_t>(array, use);
    case NumberKind::unsigned_integer:
      break;
  }
  return all_tiles<std::uint64_t>(array, use);
}

std::uint64_t first_id(NumberArray array) {
  array.rows = 1;
  std::uint64_t id = 0;
  all_id_tiles(array, [&](auto values, std::int64_t row) {
    id = checked_id(values.front(), array, row);
    return true;
  });
  return id;
}

bool ids_count_from(const NumberArray& array, std::uint64_t first) {
  return all_id_tiles(array, [&](auto values, std::int64_t row) {
    using Id = typename decltype(values)::value_type;
    const std::uint64_t start = first + row;
    const auto is_next = [&](std::size_t i) { return values[i] == static_cast<Id>(start + i); };
    return count_passing(values.size(), is_next) == values.size() &&
           checked_id(values.back(), array, row + values.size() - 1) == start + values.size() - 1;
  });
}

void copy_ids(const NumberArray& array, std::uint64_t* out) {
  all_id_tiles(array, [&](auto values, std::int64_t row) {
    for (const auto id : values) {
      out[row] = checked_id(id, array, row);
      ++row;
    }
    return true;
  });
}

}  // namespace

bool has_masses(const ParticleFile& file) {
  return file.blocks.front().mass || file.blocks.front().common_mass;
}

void read_masses(const ParticleFile& file, double scale, ParticleLabels& labels) {
  const double first = first_mass(file.blocks.front());
  labels.masses.clear();
  if (std::all_of(file.blocks.begin(), file.blocks.end(),
                  [&](const ParticleBlock& block) { return all_masses_are(block, first); })) {
    labels.common_mass = first * scale;
    labels.total_mass = labels.common_mass * static_cast<double>(file.count);
  } else {
    labels.masses.resize(file.count);
    std::int64_t row = 0;
    for (const ParticleBlock& block : file.blocks) {
      copy_masses(block, scale, &labels.masses[row]);
      row += block.count;
    }
    labels.total_mass = sum_of(labels.masses);
  }
  if (!(labels.total_mass > 0 && std::isfinite(labels.total_mass))) {
    const std::optional<NumberArray>& array = file.blocks.front().mass;
    refuse("{}: the total mass is {}, and must be positive and finite",
           array ? array->where : file.pieces.front().string(), labels.total_mass);
  }
}

void read_ids(const ParticleFile& file, ParticleLabels& labels) {
  labels.ids.clear();
  labels.first_id = 1;
  std::vector<NumberArray> arrays;
  for (const ParticleBlock& block : file.blocks) {
    if (block.id) arrays.push_back(*block.id);
  }
  if (arrays.empty()) return;

  const std::uint64_t first = first_id(arrays.front());
  std::uint64_t next = first;
  if (std::all_of(arrays.begin(), arrays.end(), [&](const NumberArray& array) {
        return ids_count_from(array, std::exchange(next, next + array.rows));
      })) {
    labels.first_id = first;
    return;
  }
  labels.ids.resize(file.count);
  std::int64_t row = 0;
  for (const NumberArray& array : arrays) {
    copy_ids(array, &labels.ids[row]);
    row += array.rows;
  }
}

}  // namespace gpusim
