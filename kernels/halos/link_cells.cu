#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "kernels/backend/for_each.cuh"
#include "kernels/backend/search.hpp"
#include "kernels/halos/link_cells.hpp"

namespace gpusim {
namespace {

/// Covers the rounding of a distance in float.
constexpr double kMargin = 1 + 1e-5;

struct WriteKey {
  AnyView particles;
  LinkGrid grid;
  double cells_per_length;
  std::uint64_t* keys;
  std::uint32_t* slots;
  bool are_listed;

  [[nodiscard]] GPUSIM_HD int cell(float x) const {
    const auto index = static_cast<int>(x * cells_per_length);
    return index < grid.side ? index : grid.side - 1;
  }

  GPUSIM_HD void operator()(std::int64_t place) const {
    if (!are_listed) slots[place] = static_cast<std::uint32_t>(place);
    const Vec3 at = particles.position(slots[place]);
    const int x = cell(at.x) - grid.first_plane;
    keys[place] = grid.key(x < 0 ? x + grid.side : x, cell(at.y), cell(at.z));
  }
};

/// Finds keys in the list. A table of where their leading bits start keeps the searches short.
struct Directory {
  CellList cells;
  std::uint32_t* starts;
  int shift;

  /// The first place that holds `key` or more.
  [[nodiscard]] GPUSIM_HD std::uint32_t find(std::uint64_t key) const {
    return first_at_least(cells.keys, starts[key >> shift], starts[(key >> shift) + 1], key);
  }

  [[nodiscard]] GPUSIM_HD std::uint32_t end_of_cell(std::uint32_t first) const {
    const std::uint64_t key = cells.keys[first];
    return first + 1 == cells.count || cells.keys[first + 1] != key ? first + 1 : find(key + 1);
  }
};

struct FillDirectory {
  Directory directory;

  GPUSIM_HD void operator()(std::int64_t entry) const {
    const CellList& cells = directory.cells;
    directory.starts[entry] = first_at_least(cells.keys, 0, cells.count,
                                             static_cast<std::uint64_t>(entry) << directory.shift);
  }
};

struct StartSet {
  Directory directory;
  UnionFind sets;

  GPUSIM_HD void operator()(std::int64_t place) const {
    sets.parents[place] = directory.find(directory.cells.keys[place]);
  }
};

struct Places {
  std::uint32_t begin, end;
};

/// The thread of a cell's first particle joins it to half of the cells that are at most `farthest`
/// cells away along each axis. The other half do the same for it.
struct LinkCell {
  AnyView particles;
  LinkGrid grid;
  Directory directory;
  UnionFind sets;
  int farthest;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto first = static_cast<std::uint32_t>(index);
    const std::uint64_t key = directory.cells.keys[first];
    if (first > 0 && directory.cells.keys[first - 1] == key) return;
    const Places own{first, directory.end_of_cell(first)};
    const std::uint64_t column = key / grid.side;
    const auto x = static_cast<int>(column / grid.side);
    const auto y = static_cast<int>(column - static_cast<std::uint64_t>(x) * grid.side);
    const auto z = static_cast<int>(key - column * grid.side);

    for (int i = 0; i <= farthest; ++i) {
      for (int j = i == 0 ? 0 : -farthest; j <= farthest; ++j) {
        const std::uint64_t base = grid.key(wrap(x + i), wrap(y + j), 0);
        const int low = i == 0 && j == 0 ? z + 1 : z - farthest;
        const int high = z + farthest;
        // The run along z, and then any part of it that lies round the box's edge.
        for (int part = 0; part < (low < 0 || high >= grid.side ? 3 : 1); ++part) {
          const int turn = part == 0 ? 0 : part == 1 ? grid.side : -grid.side;
          const int from = low + turn > 0 ? low + turn : 0;
          const int to = high + turn < grid.side ? high + turn : grid.side - 1;
          if (from <= to) link_run(own, base + from, base + to);
        }
      }
    }
  }

  [[nodiscard]] GPUSIM_HD int wrap(int cell) const {
    return cell < 0 ? cell + grid.side : cell >= grid.side ? cell - grid.side : cell;
  }

  GPUSIM_HD void link_run(const Places& own, std::uint64_t low, std::uint64_t high) const {
    const CellList& cells = directory.cells;
    for (std::uint32_t first = directory.find(low);
         first < cells.count && cells.keys[first] <= high;) {
      const Places other{first, directory.end_of_cell(first)};
      if (sets.root(own.begin) != sets.root(first) && have_friends(own, other)) {
        sets.join(own.begin, first);
      }
      first = other.end;
    }
  }

  [[nodiscard]] GPUSIM_HD Vec3 position(std::uint32_t place) const {
    return particles.position(directory.cells.slots[place]);
  }

  [[nodiscard]] GPUSIM_HD bool has_friend(const Vec3& at, const Places& cell) const {
    for (std::uint32_t place = cell.begin; place < cell.end; ++place) {
      const Vec3 other = position(place);
      const float dx = grid.box.nearest_image(at.x - other.x);
      const float dy = grid.box.nearest_image(at.y - other.y);
      const float dz = grid.box.nearest_image(at.z - other.z);
      if (dx * dx + dy * dy + dz * dz <= grid.length * grid.length) return true;
    }
    return false;
  }

  /// Particles that are too far from the box around the other cell's are passed over. So two
  /// dense clumps that just fail to touch cost the sum of their sizes, and not the product.
  [[nodiscard]] GPUSIM_HD bool have_friends(const Places& own, const Places& other) const {
    if (has_friend(position(own.begin), other)) return true;
    if (own.end - own.begin == 1) return false;
    Vec3 low = position(other.begin);
    Vec3 high = low;
    for (std::uint32_t place = other.begin + 1; place < other.end; ++place) {
      const Vec3 at = position(place);
      low = {at.x < low.x ? at.x : low.x, at.y < low.y ? at.y : low.y, at.z < low.z ? at.z : low.z};
      high = {at.x > high.x ? at.x : high.x, at.y > high.y ? at.y : high.y,
              at.z > high.z ? at.z : high.z};
    }
    for (std::uint32_t place = own.begin + 1; place < own.end; ++place) {
      const Vec3 at = position(place);
      const float dx = gap(at.x, low.x, high.x);
      const float dy = gap(at.y, low.y, high.y);
      const float dz = gap(at.z, low.z, high.z);
      if (dx * dx + dy * dy + dz * dz <= grid.length * grid.length && has_friend(at, other)) {
        return true;
      }
    }
    return false;
  }

  /// It rounds as a pair's separation does, so it is never more than one of those.
  [[nodiscard]] GPUSIM_HD float gap(float x, float low, float high) const {
    if (x >= low && x <= high) return 0;
    const float to_low = fabsf(grid.box.nearest_image(x - low));
    const float to_high = fabsf(grid.box.nearest_image(x - high));
    return to_low < to_high ? to_low : to_high;
  }
};

}  // namespace

LinkGrid::LinkGrid(float box_size, float linking_length)
    : box(2, box_size), length(linking_length), side(0), search_cells(0) {
  const double lengths = box_size / double{length};
  if (!(lengths * shortest_length() <= kMargin)) {
    throw std::logic_error("the linking length is too short for the box");
  }
  side = static_cast<int>(std::ceil(std::sqrt(3.0) * lengths * kMargin));
  search_cells =
      static_cast<int>(std::min(std::ceil(side / lengths * kMargin), std::floor(side / 2.0)));
  planes = side;
}

LinkGrid LinkGrid::part(const Interval& slab) const {
  LinkGrid grid = *this;
  grid.first_plane = static_cast<int>(slab.first);
  grid.planes = static_cast<int>(slab.count);
  return grid;
}

std::uint64_t LinkGrid::end_key() const { return key(std::min(planes + search_cells, side), 0, 0); }

int LinkGrid::key_bits() const { return static_cast<int>(std::bit_width(end_key())); }

void write_cell_keys(Device& device, const AnyView& particles, std::int64_t count,
                     const LinkGrid& grid, std::uint64_t* keys, std::uint32_t* slots) {
  for_each(device, count,
           WriteKey{particles, grid, grid.side / double{grid.box.box}, keys, slots, false});
}

void key_listed_slots(Device& device, const AnyView& particles, std::int64_t count,
                      const LinkGrid& grid, std::uint64_t* keys, std::uint32_t* slots) {
  for_each(device, count,
           WriteKey{particles, grid, grid.side / double{grid.box.box}, keys, slots, true});
}

void link_cells(Device& device, const AnyView& particles, const LinkGrid& grid,
                const CellList& cells, std::uint32_t* directory, UnionFind sets) {
  const std::uint64_t end_key = grid.end_key();
  int shift = 0;
  while (end_key >> shift > cells.count / 2) ++shift;
  const Directory table{cells, directory, shift};
  for_each(device, static_cast<std::int64_t>(end_key >> shift) + 2, FillDirectory{table});
  for_each(device, cells.count, StartSet{table, sets});
  // Adjacent cells come first. In a dense halo, they leave nothing for farther ones to test.
  for (int distance = 1; distance <= grid.search_cells; ++distance) {
    for_each(device, cells.count, LinkCell{particles, grid, table, sets, distance});
  }
}

}  // namespace gpusim
