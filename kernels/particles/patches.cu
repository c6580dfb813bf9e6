#include <algorithm>
#include <utility>

#include "kernels/backend/for_each.cuh"
#include "kernels/particles/lattice_sections.hpp"
#include "kernels/particles/patches.hpp"

#ifdef __CUDACC__
#include "kernels/particles/patch_box.cuh"
#endif

namespace gpusim {
namespace {

constexpr std::int64_t kShortestCut = 1024;

/// A GPU wants some hundreds of patches, even of a small problem.
std::int64_t longest_patch(DeviceKind kind, std::int64_t particles) {
  return kind == DeviceKind::cpu ? kLongestPatch
                                 : std::clamp(particles / 256, kShortestCut, kLongestPatch);
}

/// `most` is the count that the patches were made for.
std::int64_t even_patches(DeviceKind kind, std::int64_t most, std::int64_t particles) {
  const std::int64_t length = std::min(longest_patch(kind, most), kLongestPatch / 2);
  return (particles + length - 1) / length;
}

std::int64_t capacity(const Problem& problem) {
  if (problem.is_compact())
    return count_tiles(problem.compact.side, lattice_tile(most_halvings(problem)));
  const std::int64_t tiles = tiles_along_side(problem.mesh);
  // A slab may start inside a tile, and the last tile of the mesh may be short.
  const std::int64_t layers = std::min<std::int64_t>(tiles, problem.mesh.planes / kTileSide + 3);
  return layers * tiles * tiles + even_patches(DeviceKind::gpu, problem.count, problem.count);
}

/// Cuts `length` slots from `begin` into `pieces` patches.
GPUSIM_HD Patch piece_of(std::uint64_t begin, std::uint64_t length, std::uint64_t piece,
                         std::uint64_t pieces) {
  return {static_cast<std::uint32_t>(begin + length * piece / pieces),
          static_cast<std::uint32_t>(begin + length * (piece + 1) / pieces),
          {}};
}

struct CutEvenly {
  Patch* patches;
  std::int64_t particles;
  std::int64_t pieces;

  GPUSIM_HD void operator()(std::int64_t i) const {
    patches[i] = piece_of(0, particles, i, pieces);
  }
};

/// Keeps the boxes.
struct CountFromZero {
  Patch* patches;
  std::uint32_t length;

  GPUSIM_HD void operator()(std::int64_t i) const {
    patches[i].begin = static_cast<std::uint32_t>(i) * length;
    patches[i].end = static_cast<std::uint32_t>(i + 1) * length;
  }
};

/// Cuts the old patches off at the end of the particles, and adds some with empty boxes for more.
struct FitToCount {
  Patch* patches;
  std::int64_t old_patches, new_patches;
  std::uint32_t before, after;

  GPUSIM_HD void operator()(std::int64_t i) const {
    Patch& patch = patches[i];
    if (i >= old_patches) {
      patch = piece_of(before, after - before, i - old_patches, new_patches);
    } else if (patch.end > after) {
      patch = patch.begin < after ? Patch{patch.begin, after, patch.box} : Patch{};
    }
  }
};

struct Tiles {
  const std::uint32_t* starts;
  std::int64_t stride;
  std::int64_t count;

  [[nodiscard]] GPUSIM_HD std::uint32_t begin(std::int64_t tile) const {
    return starts[tile * stride];
  }
  [[nodiscard]] GPUSIM_HD std::uint32_t length(std::int64_t tile) const {
    return tile < count ? begin(tile + 1) - begin(tile) : 0;
  }
};

struct CountPieces {
  Tiles tiles;
  std::int64_t longest;
  std::uint32_t* pieces;

  GPUSIM_HD void operator()(std::int64_t tile) const {
    pieces[tile] = (tiles.length(tile) + longest - 1) / longest;
  }
};

struct CutTiles {
  Tiles tiles;
  const std::uint32_t* first_patch;
  Patch* patches;

  GPUSIM_HD void operator()(std::int64_t patch) const {
    // The last tile whose first patch is not past this one.
    std::int64_t tile = 0;
    for (std::int64_t past = tiles.count; past - tile > 1;) {
      const std::int64_t middle = (tile + past) / 2;
      (first_patch[middle] <= patch ? tile : past) = middle;
    }
    patches[patch] = piece_of(tiles.begin(tile), tiles.length(tile), patch - first_patch[tile],
                              first_patch[tile + 1] - first_patch[tile]);
  }
};

template <int Order, class Particles>
void measure_boxes_on_cpu(const Particles& particles, const MeshGeometry& mesh, Patch* patches,
                          std::int64_t count) {
#pragma omp parallel for schedule(dynamic, 8)
  for (std::int64_t i = 0; i < count; ++i) {
    BoxFinder finder(particles.position(patches[i].begin));
    for (std::int64_t slot = patches[i].begin; slot < patches[i].end; ++slot) {
      finder.add(particles.position(slot), mesh);
    }
    patches[i].box = finder.box<Order>(mesh);
  }
}

#ifdef __CUDACC__
constexpr int kBoxThreads = 256;

template <int Order, class Particles>
__global__ void __launch_bounds__(kBoxThreads)
    measure_boxes(const __grid_constant__ Particles particles, MeshGeometry mesh, Patch* patches) {
  Patch& patch = patches[blockIdx.x];
  const std::int64_t end = patch.end;
  BoxFinder finder(particles.position(patch.begin));
#pragma unroll 4
  for (std::int64_t slot = std::int64_t{patch.begin} + threadIdx.x; slot < end;
       slot += kBoxThreads) {
    finder.add(particles.position(slot), mesh);
  }
  store_block_box<Order>(finder, mesh, patch.box);
}
#endif

template <class Particles>
void measure_all(const Particles& particles, const Problem& problem,
                 [[maybe_unused]] const Device& device, const Patches& patches) {
  with_order(problem.order, [&](auto order) {
#ifdef __CUDACC__
    if (device.kind() == DeviceKind::gpu) {
      measure_boxes<order()>
          <<<patches.count(), kBoxThreads>>>(particles, problem.mesh, patches.data());
      return check_launch();
    }
#endif
    measure_boxes_on_cpu<order()>(particles, problem.mesh, patches.data(), patches.count());
  });
}

}  // namespace

Patches::Patches(Device& device, const Problem& problem)
    : device_(&device),
      problem_(problem),
      patches_(device, capacity(problem)),
      cost_(device, 1),
      published_cost_(device, 1, MemorySpace::staging),
      published_(device.make_event()) {
  device.clear(cost_.data(), cost_.bytes());
  if (!problem.is_compact()) cut_evenly(problem.count);
}

void Patches::select(const LatticeSection& section, bool are_boxes_current) {
  first_ = section.first_patch;
  count_ = section.tiles;
  boxes_current_ = are_boxes_current;
  for_each(*device_, count_, CountFromZero{data(), section.tile_slots()});
}

void Patches::cut_evenly(std::int64_t particles) {
  count_ = even_patches(device_->kind(), problem_.count, particles);
  for_each(*device_, count_, CutEvenly{data(), particles, count_});
  follow_tiles_ = false;
  boxes_outdated();
}

const std::uint32_t* Patches::slots_by_tile(const ParticleStore& particles, std::int64_t count) {
  if (std::exchange(listed_, count) != count) list_->make(particles.view(), count);
  return list_->slots();
}

bool Patches::take_in(std::int64_t before, std::int64_t after) {
  const std::int64_t more =
      (std::max<std::int64_t>(after - before, 0) + kShortestCut - 1) / kShortestCut;
  // Measured again, a box would stretch to its newcomers, across the whole slab.
  if ((are_boxes_used_ && !boxes_current_) || count_ + more > patches_.size()) return false;
  for_each(*device_, count_ + more,
           FitToCount{data(), count_, more, static_cast<std::uint32_t>(before),
                      static_cast<std::uint32_t>(after)});
  count_ += more;
  return true;
}

std::uint64_t Patches::bytes_for(const Problem& problem) {
  return capacity(problem) * sizeof(Patch) + sizeof(std::uint64_t);
}

void Patches::follow_tiles(const std::uint32_t* starts, std::int64_t stride, std::int64_t tiles,
                           std::uint32_t* scratch, const Scan& scan) {
  const Tiles ranges{starts, stride, tiles};
  for_each(*device_, tiles + 1,
           CountPieces{ranges, longest_patch(device_->kind(), problem_.count), scratch});
  scan(scratch, tiles + 1);
  count_ = download(*device_, scratch + tiles, 1)[0];
  for_each(*device_, count_, CutTiles{ranges, scratch, data()});
  follow_tiles_ = true;
  boxes_outdated();
}

void Patches::update_boxes(const ParticleStore& particles) {
  are_boxes_used_ = true;
  if (std::exchange(boxes_current_, true) || count_ == 0) return;
  particles.is_compact() ? measure_all(CompactView(particles.pointers()), problem_, *device_, *this)
                         : measure_all(particles.view(), problem_, *device_, *this);
}

void Patches::publish_cost() {
  device_->copy(published_cost_.data(), cost_.data(), cost_.bytes());
  published_->record();
  has_news_ = true;
}

std::optional<std::uint64_t> Patches::take_cost() {
  if (!std::exchange(has_news_, false)) return std::nullopt;
  published_->wait();
  const std::uint64_t total = *published_cost_.data();
  return total - std::exchange(taken_cost_, total);
}

}  // namespace gpusim
