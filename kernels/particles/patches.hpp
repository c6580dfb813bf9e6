#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "kernels/backend/buffer.hpp"
#include "kernels/backend/scan.hpp"
#include "kernels/particles/particle_store.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/particles/tile_list.hpp"
#include "kernels/particles/window.hpp"

namespace gpusim {

inline constexpr int kTileSide = 16;  // cells

inline int tiles_along_side(const MeshGeometry& mesh) {
  return (mesh.side + kTileSide - 1) / kTileSide;
}

/// The units of work of the tiled stages. A patch starts as the particles of one tile, and keeps
/// them as they move: its box follows them. Neighbours move alike, so the box grows slowly, and
/// the particles are seldom sorted again.
class Patches {
 public:
  /// Starts with patches of equal length, for particles in no known order.
  Patches(Device& device, const Problem& problem);

  static std::uint64_t bytes_for(const Problem& problem);

  /// Starts again likewise, with no more particles than the problem had.
  void cut_evenly(std::int64_t particles);
  [[nodiscard]] bool are_by_tile() const { return follow_tiles_; }

  /// The particles have been put in a random order, so no window would hold any of a patch.
  /// `list` is scratch for slots_by_tile().
  void scatter(std::shared_ptr<TileList> list) { list_ = std::move(list); }
  [[nodiscard]] bool are_scattered() const { return list_ != nullptr; }

  /// Of scattered particles. The list is kept for as long as boxes would be.
  const std::uint32_t* slots_by_tile(const ParticleStore& particles, std::int64_t count);

  /// Keeps the patches through a migration that left `after` particles of `before`. Those in new
  /// slots are strays until the next sort. Returns false, and does nothing, if they must be sorted
  /// now.
  bool take_in(std::int64_t before, std::int64_t after);

  /// One patch for each tile that has particles, and several for a crowded one. Tile t starts at
  /// slot starts[t * stride], for t up to and including `tiles`. `scratch` has tiles + 1 words.
  void follow_tiles(const std::uint32_t* starts, std::int64_t stride, std::int64_t tiles,
                    std::uint32_t* scratch, const Scan& scan);

  /// Of compact particles: until the next call, the patches are the tiles of that section.
  void select(const LatticeSection& section, bool are_boxes_current);

  [[nodiscard]] Patch* data() const { return patches_.data() + first_; }
  [[nodiscard]] std::int64_t count() const { return count_; }

  /// Measures the boxes, unless they are current. A tiled gather keeps them so.
  void update_boxes(const ParticleStore& particles);
  [[nodiscard]] bool are_boxes_current() const { return boxes_current_; }
  void boxes_outdated() { boxes_current_ = false, listed_ = 0; }

  /// A tiled deposit adds what its patches cost to this counter on the device, and then publishes
  /// it. The unit is the work for one word of a window.
  [[nodiscard]] std::uint64_t* cost_counter() const { return cost_.data(); }
  void publish_cost();

  /// The cost published since the last call, if any. It waits only for that deposit.
  std::optional<std::uint64_t> take_cost();

 private:
  Device* device_;
  Problem problem_;
  Buffer<Patch> patches_;
  std::int64_t first_ = 0, count_ = 0;
  bool boxes_current_ = false;
  bool are_boxes_used_ = false;
  bool follow_tiles_ = false;
  std::shared_ptr<TileList> list_;
  std::int64_t listed_ = 0;  ///< How many it holds; none once it is outdated.

  Buffer<std::uint64_t> cost_;  ///< Never cleared: a running total.
  Buffer<std::uint64_t> published_cost_;
  std::unique_ptr<Event> published_;
  bool has_news_ = false;
  std::uint64_t taken_cost_ = 0;
};

/// What a particle outside its window costs, and what sorting costs for each particle.
inline constexpr int kStrayCost = 400;
inline constexpr int kSortCost = 24;

}  // namespace gpusim
