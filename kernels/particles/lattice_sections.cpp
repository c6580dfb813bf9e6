#include "kernels/particles/lattice_sections.hpp"

#include <algorithm>

namespace gpusim {
namespace {

/// Tiles of one width that follow each other along an index.
struct TileRun {
  int first, width, count;
};

std::vector<TileRun> tile_runs(const Interval& sites, int width) {
  const auto first = static_cast<int>(sites.first), count = static_cast<int>(sites.count);
  std::vector<TileRun> runs;
  if (count >= width) runs.push_back({first, width, count / width});
  if (const int rest = count % width; rest > 0) runs.push_back({first + count - rest, rest, 1});
  return runs;
}

/// Adds those of one box of tiles, all about as long.
void add_sections(const TileRun& x, const TileRun& y, const TileRun& z, std::int64_t most_slots,
                  std::vector<LatticeSection>& sections) {
  const int tile_slots = x.width * y.width * z.width;
  const std::int64_t tiles = std::int64_t{x.count} * y.count * z.count;
  const std::int64_t most_tiles = std::max<std::int64_t>(most_slots / tile_slots, 1);
  const std::int64_t parts = (tiles + most_tiles - 1) / most_tiles;
  const std::int64_t before =
      sections.empty() ? 0 : sections.back().first_patch + sections.back().tiles;
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::int64_t first = tiles * part / parts;
    sections.push_back({.origin = {x.first, y.first, z.first},
                        .tile = {x.width, y.width, z.width},
                        .first_tile = static_cast<std::uint32_t>(first),
                        .tiles = static_cast<std::uint32_t>(tiles * (part + 1) / parts - first),
                        .first_patch = before + first,
                        .by_tile = Divisor(tile_slots),
                        .by_tiles_y = Divisor(y.count),
                        .by_tiles_z = Divisor(z.count),
                        .by_y = Divisor(y.width),
                        .by_z = Divisor(z.width)});
  }
}

}  // namespace

Int3 lattice_tile(int halvings) {
  const auto width = [&](int index) { return index < halvings ? kBlockSide : 2 * kBlockSide; };
  return {width(0), width(1), width(2)};
}

std::vector<LatticeSection> cut_into_sections(int side, const Interval& planes, const Int3& tile,
                                              std::int64_t most_slots) {
  std::vector<LatticeSection> sections;
  for (const TileRun& x : tile_runs(planes, tile.x)) {
    for (const TileRun& y : tile_runs({0, side}, tile.y)) {
      for (const TileRun& z : tile_runs({0, side}, tile.z))
        add_sections(x, y, z, most_slots, sections);
    }
  }
  return sections;
}

std::int64_t count_tiles(int side, const Int3& tile) {
  const auto along = [&](int width) -> std::int64_t { return (side + width - 1) / width; };
  return along(tile.x) * along(tile.y) * along(tile.z);
}

}  // namespace gpusim
