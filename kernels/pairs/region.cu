#include <algorithm>

#include "kernels/backend/atomics.hpp"
#include "kernels/pairs/region.hpp"
#include "kernels/particles/for_each_active.cuh"

namespace gpusim {
namespace {

constexpr int kMostCellsAlong = 508;
constexpr int kRegionArm = Region::kArm;

/// It leaves a margin for rounding. Before the cutoff is known, it is about 5 cells of the mesh.
Region whole_box(const Problem& problem) {
  const float cutoffs = problem.cutoff > 0 ? problem.mesh.box / (1.001F * problem.cutoff)
                                           : static_cast<float>(problem.mesh.side) / 5;
  const int side = std::clamp(static_cast<int>(kRegionArm * cutoffs), kRegionArm, kMostCellsAlong);
  return {.side = side,
          .cells_per_length = static_cast<float>(side) / problem.mesh.box,
          .planes = side};
}

std::int64_t word_count(const Region& region) {
  return std::int64_t{region.side} * region.side * region.words_in_row();
}

GPUSIM_HD void atomic_or(std::uint32_t& word, std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  atomicOr(&word, bits);
#else
  if ((__atomic_load_n(&word, __ATOMIC_RELAXED) & bits) != bits)
    __atomic_fetch_or(&word, bits, __ATOMIC_RELAXED);
#endif
}

/// Likewise, where the thousands of particles of a halo would queue for one word.
GPUSIM_HD void raise_bits(std::uint32_t& word, std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  if ((__ldcg(&word) & bits) == bits) return;
#endif
  atomic_or(word, bits);
}

struct MarkActiveCell {
  BodyReader bodies;
  Region region;
  std::uint32_t* has_active;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const auto mark = [&](std::uint32_t bit) { raise_bits(has_active[bit / 32], 1U << bit % 32); };
    const Vec3 at = bodies.position(slot);
    const std::uint32_t bit = region.bit(at);
    mark(bit);
    if (region.plane(at.z) < kRegionArm) mark(bit + region.side);
    if (region.plane(at.z) >= region.side - kRegionArm) mark(bit - region.side);
  }
};

/// For each word: widens the marks along z, and hands them to the rows around.
struct MarkNearCells {
  Region region;
  const std::uint32_t* has_active;
  std::uint32_t* is_near_active;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const int side = region.side, words = region.words_in_row();
    const int row = static_cast<int>(index) / words, word = static_cast<int>(index) % words;
    const std::uint32_t before = word > 0 ? has_active[index - 1] : 0;
    const std::uint32_t own = has_active[index];
    const std::uint32_t after = word < words - 1 ? has_active[index + 1] : 0;
    std::uint32_t near = own;
    for (unsigned by = 1; by <= kRegionArm; ++by)
      near |= own << by | own >> by | before >> (32 - by) | after << (32 - by);
    if (near == 0) return;
    const auto wrapped = [&](int at) { return at < 0 ? at + side : at < side ? at : at - side; };
    for (int x = row / side - kRegionArm; x <= row / side + kRegionArm; ++x) {
      for (int y = row % side - kRegionArm; y <= row % side + kRegionArm; ++y)
        atomic_or(is_near_active[(wrapped(x) * side + wrapped(y)) * words + word], near);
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
    : whole_(whole_box(problem)),
      marks_(device, 2 * word_count(whole_)),
      plane_counts_(device, kMostCellsAlong) {}

Region RegionFinder::around(const Bodies& bodies, const ActiveSet& active) const {
  Device& device = bodies.device();
  Region region = whole_;
  if (!active.is_all()) {
    std::uint32_t* is_near_active = marks_.data() + word_count(region);
    device.clear(marks_.data(), marks_.bytes());
    for_each_active(device, active, bodies.own_count(),
                    MarkActiveCell{bodies.reader(), region, marks_.data()});
    for_each(device, word_count(region), MarkNearCells{region, marks_.data(), is_near_active});
    region.is_near_active = is_near_active;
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
    for (int i = 0; i < std::min(planes + 2 * kRegionArm, region.side); ++i)
      sum += counts[(region.first_plane - kRegionArm + i + region.side) % region.side];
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
