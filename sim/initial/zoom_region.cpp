#include <algorithm>
#include <cmath>
#include <span>

#include "sim/initial/zoom.hpp"

namespace gpusim {
namespace {

// Squared distances in cells. 3 reaches every neighbour.
constexpr int kFinePadding = 5, kThinShell = 3, kLastFineShell = 6, kCoarseShell = 36;

/// Particles are merged until the box has about so many along a side.
constexpr int kCoarsestSide = 64;

/// Cells of a periodic lattice, in the order in which they were added.
class CellSet {
 public:
  explicit CellSet(int side) : side_(side), is_member_(side_ * side_ * side_) {}

  [[nodiscard]] int side() const { return static_cast<int>(side_); }
  [[nodiscard]] std::size_t size() const { return cells_.size(); }
  [[nodiscard]] Int3 at(std::size_t i) const {
    const std::int64_t cell = cells_[i];
    return {static_cast<int>(cell / (side_ * side_)), static_cast<int>(cell / side_ % side_),
            static_cast<int>(cell % side_)};
  }

  void add(std::int64_t cell) {
    if (is_member_[cell]) return;
    is_member_[cell] = true;
    cells_.push_back(cell);
  }
  void add(int x, int y, int z) { add(number(x, y, z)); }

  void add_within(int squared_distance) {
    const auto most = static_cast<int>(std::sqrt(squared_distance));
    for (const Int3& cell : surface()) {
      for (int x = -most; x <= most; ++x) {
        for (int y = -most; y <= most; ++y) {
          for (int z = -most; z <= most; ++z) {
            if (x * x + y * y + z * z <= squared_distance) add(cell.x + x, cell.y + y, cell.z + z);
          }
        }
      }
    }
  }

  void add_rest() {
    for (std::int64_t cell = 0; cell < side_ * side_ * side_; ++cell) add(cell);
  }

  /// The cells of twice the width that hold these. It adds the rest of each here.
  CellSet merged() {
    CellSet coarse(side() / 2);
    for (std::size_t i = 0; i < size(); ++i) coarse.add(at(i).x / 2, at(i).y / 2, at(i).z / 2);
    for (std::size_t i = 0; i < coarse.size(); ++i) {
      const Int3 cell = coarse.at(i);
      for (int part = 0; part < 8; ++part)
        add(2 * cell.x + part / 4, 2 * cell.y + part / 2 % 2, 2 * cell.z + part % 2);
    }
    return coarse;
  }

  void sort_from(std::size_t first) { std::ranges::sort(std::span(cells_).subspan(first)); }

  /// The shortest run of planes across an axis that holds them all. It may wrap.
  [[nodiscard]] Interval extent(int axis) const {
    std::vector<bool> is_taken(side_);
    for (std::size_t i = 0; i < size(); ++i) is_taken[at(i)[axis]] = true;
    Interval best{0, side_};
    for (std::int64_t plane = 0, gap = 0; plane < 2 * side_; ++plane) {
      gap = is_taken[plane % side_] ? 0 : gap + 1;
      if (side_ - gap < best.count) best = {(plane + 1) % side_, side_ - gap};
    }
    return best;
  }

  [[nodiscard]] std::int64_t wrap(std::int64_t plane) const {
    return plane >= 0 && plane < side_ ? plane : (plane % side_ + side_) % side_;
  }

 private:
  [[nodiscard]] std::int64_t number(int x, int y, int z) const {
    return (wrap(x) * side_ + wrap(y)) * side_ + wrap(z);
  }

  /// The members with a free face. The nearest member to any other cell is one of them.
  [[nodiscard]] std::vector<Int3> surface() const {
    std::vector<Int3> exposed;
    for (std::size_t i = 0; i < size(); ++i) {
      const Int3 cell = at(i);
      const auto is_covered = [&](int step) {
        return is_member_[number(cell.x + step, cell.y, cell.z)] &&
               is_member_[number(cell.x, cell.y + step, cell.z)] &&
               is_member_[number(cell.x, cell.y, cell.z + step)];
      };
      if (!is_covered(1) || !is_covered(-1)) exposed.push_back(cell);
    }
    return exposed;
  }

  std::int64_t side_;
  std::vector<bool> is_member_;
  std::vector<std::int64_t> cells_;
};

/// Divides the cells from `first` on into particles of that width.
void add_level(ZoomRegion& region, CellSet& cells, std::size_t first, int width) {
  if (first == cells.size()) return;
  cells.sort_from(first);
  const int block = region.side / cells.side();
  if (region.levels.empty() || region.levels.back().width != width)
    region.levels.push_back({width, block / width});
  for (std::size_t i = first; i < cells.size(); ++i) {
    const Int3 cell = cells.at(i);
    region.levels.back().blocks.push_back({block * cell.x, block * cell.y, block * cell.z});
  }
}

bool suits_fft(std::int64_t side) {
  for (const int factor : {2, 3, 5, 7}) {
    while (side % factor == 0) side /= factor;
  }
  return side == 1;
}

/// The cube holds the finest cells and `margin` more on every side.
void place_patch(ZoomRegion& region, const CellSet& finest, int margin) {
  const std::array extents{finest.extent(0), finest.extent(1), finest.extent(2)};
  std::int64_t cells = std::ranges::max(extents, {}, &Interval::count).count + 2L * margin;
  while (!suits_fft(cells)) ++cells;
  cells = std::min<std::int64_t>(cells, finest.side());
  const int block = region.side / finest.side();
  const auto corner = [&](const Interval& extent) {
    return block * static_cast<int>(finest.wrap(extent.first - (cells - extent.count) / 2));
  };
  region.patch_corner = {corner(extents[0]), corner(extents[1]), corner(extents[2])};
  region.patch_side = block * static_cast<int>(cells);
}

}  // namespace

ZoomRegion grade_region(const TracedCells& traced, int refine, int exact_side) {
  ZoomRegion region{.side = traced.side * refine};
  region.box_side = region.side;
  int deep_levels = 0;
  for (; region.box_side > std::max(exact_side, traced.side); ++deep_levels) region.box_side /= 2;

  CellSet cells(traced.side);
  const auto take = [&](int width, const auto& add) {
    const std::size_t first = cells.size();
    add();
    add_level(region, cells, first, width);
  };
  take(1, [&] {
    for (const std::int64_t cell : traced.in_halo) cells.add(cell);
  });
  region.halo_blocks = std::ssize(cells);
  take(1, [&] {
    for (const std::int64_t cell : traced.around) cells.add(cell);
    cells.add_within(kFinePadding);
  });
  // Up to two deep levels have one patch, and so share their noise.
  if (deep_levels > 0) place_patch(region, cells, std::max(deep_levels, 2) + 1);

  int width = std::min(2, refine);
  for (; width < refine; width *= 2)
    take(width, [&] { cells.add_within(2 * width < refine ? kThinShell : kLastFineShell); });
  for (; cells.side() % 2 == 0 && cells.side() >= 2 * kCoarsestSide; width *= 2) {
    CellSet coarse(0);
    take(width, [&] {
      cells.add_within(kCoarseShell);
      coarse = cells.merged();
    });
    cells = std::move(coarse);
  }
  take(width, [&] { cells.add_rest(); });
  return region;
}

std::int64_t ZoomRegion::count() const {
  std::int64_t total = 0;
  for (const ZoomLevel& level : levels) total += level.count();
  return total;
}

std::vector<TypeRange> ZoomRegion::types() const {
  std::vector<TypeRange> ranges;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const int type = i == 0 ? 1 : 2 * i <= levels.size() ? 2 : 3;
    if (ranges.empty() || ranges.back().type != type) ranges.push_back({type, 0});
    ranges.back().count += levels[i].count();
  }
  return ranges;
}

void label_zoom(const ZoomRegion& region, const Ranks& ranks, ParticleLabels& labels) {
  const Interval rows = ranks.share(labels.count);
  const std::uint64_t side = region.side;
  labels.first_held = rows.first;
  labels.ids.resize(std::max<std::int64_t>(rows.count, 1));
  if (region.levels.size() > 1) labels.masses.resize(labels.ids.size(), labels.common_mass);
  std::int64_t first = 0;
  for (const ZoomLevel& level : region.levels) {
    const Interval own = Interval{first, level.count()}.within(rows);
    const double mass = labels.total_mass * std::pow(1.0 * level.width / region.side, 3);
#pragma omp parallel for
    for (std::int64_t row = own.first; row < own.end(); ++row) {
      const Int3 at = zoom_corner(level.blocks.data(), level.width, level.per_block, row - first);
      labels.ids[row - rows.first] = (at.x * side + at.y) * side + at.z + 1;
      if (!labels.masses.empty()) labels.masses[row - rows.first] = mass;
    }
    first += level.count();
  }
}

}  // namespace gpusim
