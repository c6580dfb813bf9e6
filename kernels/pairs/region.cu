#include <algorithm>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/region.hpp"

namespace gpusim {
namespace {

constexpr int kMostCellsAlong = 256;

/// It leaves a margin for rounding. Before the cutoff is known, it is about 5 cells of the mesh.
int cells_along(const Problem& problem) {
  const float cutoffs = problem.cutoff > 0 ? problem.mesh.box / (1.001F * problem.cutoff)
                                           : static_cast<float>(problem.mesh.side) / 5;
  return std::clamp(static_cast<int>(cutoffs), 1, kMostCellsAlong);
}

std::int64_t cell_count(const Problem& problem) {
  const std::int64_t side = cells_along(problem);
  return side * side * side;
}

struct MarkActiveCell {
  BodyReader bodies;
  ActiveSet active;
  Region region;
  std::uint8_t* has_active;

  GPUSIM_HD void operator()(std::int64_t visit) const {
    const std::int64_t slot = active.slot(visit);
    if (active.has(slot)) raise_flag(has_active[region.cell(bodies.position(slot))]);
  }
};

struct MarkNearCells {
  int side;
  const std::uint8_t* has_active;
  std::uint8_t* is_near_active;

  GPUSIM_HD void operator()(std::int64_t cell) const {
    if (has_active[cell] == 0) return;
    const int index = static_cast<int>(cell);
    const Int3 at{index / side / side, index / side % side, index % side};
    const auto step = [&](int from, int way) { return (from + way - 1 + side) % side; };
    for (int n = 0; n < 27; ++n) {
      raise_flag(is_near_active[(step(at.x, n / 9) * side + step(at.y, n / 3 % 3)) * side +
                                step(at.z, n % 3)]);
    }
  }
};

struct CountInPlane {
  BodyReader bodies;
  Region region;
  std::uint32_t* counts;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const Vec3 at = bodies.position(index);
    if (region.has_source(at)) count_one(counts, region.plane(at.x));
  }
};

}  // namespace

RegionFinder::RegionFinder(Device& device, const Problem& problem)
    : whole_{.side = cells_along(problem),
             .cells_per_length = static_cast<float>(cells_along(problem)) / problem.mesh.box,
             .planes = cells_along(problem)},
      has_active_(device, cell_count(problem)),
      is_near_active_(device, cell_count(problem)),
      plane_counts_(device, kMostCellsAlong) {}

Region RegionFinder::around(const Bodies& bodies, const ActiveSet& active) const {
  Device& device = bodies.device();
  Region region = whole_;
  if (!active.is_all()) {
    device.clear(has_active_.data(), has_active_.bytes());
    device.clear(is_near_active_.data(), is_near_active_.bytes());
    for_each(device, active.visits(bodies.own_count()),
             MarkActiveCell{bodies.reader(), active, region, has_active_.data()});
    for_each(device, has_active_.size(),
             MarkNearCells{region.side, has_active_.data(), is_near_active_.data()});
    region.is_near_active = is_near_active_.data();
  }
  return region;
}

RegionFinder::Plan RegionFinder::plan(const Bodies& bodies, const ActiveSet& active,
                                      std::int64_t capacity) const {
  Device& device = bodies.device();
  Region region = around(bodies, active);
  if (bodies.count() <= capacity) return {{region}, bodies.count()};

  device.clear(plane_counts_.data(), plane_counts_.bytes());
  for_each(device, bodies.count(), CountInPlane{bodies.reader(), region, plane_counts_.data()});
  const std::vector<std::uint32_t> counts = download(device, plane_counts_.data(), region.side);
  const auto sources_of = [&](int planes) {
    std::int64_t sum = 0;
    for (int i = 0; i < std::min(planes + 2, region.side); ++i)
      sum += counts[(region.first_plane - 1 + i + region.side) % region.side];
    return sum;
  };
  Plan plan{{}, 0};
  for (; region.first_plane < region.side; region.first_plane += region.planes) {
    region.planes = 1;
    while (region.first_plane + region.planes < region.side &&
           sources_of(region.planes + 1) <= capacity) {
      ++region.planes;
    }
    plan.regions.push_back(region);
    plan.most_bodies = std::max(plan.most_bodies, sources_of(region.planes));
  }
  return plan;
}

}  // namespace gpusim
