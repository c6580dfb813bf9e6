#pragma once

#include <cstdint>

#include "kernels/backend/scan.hpp"
#include "kernels/backend/sort.hpp"
#include "kernels/pairs/region.hpp"
#include "kernels/pairs/tree_layout.hpp"

namespace gpusim {

inline constexpr int kLeafSize = 8;

/// Targets are walked through the tree in groups of up to this many neighbours.
inline constexpr int kGroupSize = 64;

/// Where few bodies are targets, a group spans up to so many.
inline constexpr std::uint32_t kMostBodiesInGroup = 4 * kGroupSize;

/// The targets among a range of places.
struct alignas(8) TargetGroup {
  std::uint32_t first, end;
};

struct LeafRange {
  std::uint32_t left, right;  ///< Its first leaf and its last.
};

/// Where a finished node meets its sibling. Gap n lies between the leaves n and n + 1.
struct Arrival {
  std::uint32_t gap;
  std::uint32_t far_end;

  [[nodiscard]] GPUSIM_HD LeafRange with(std::uint32_t other_end) const {
    return far_end <= gap ? LeafRange{far_end, other_end} : LeafRange{other_end, far_end};
  }
};

/// Memory that a tree may use in place of its own, where it is large enough. The tree is lost when
/// its owner writes there.
struct LentMemory {
  void* start = nullptr;
  std::uint64_t bytes = 0;
};

/// Set in the row of a body that is in the tree only as a source.
inline constexpr Row kSourceOnly = Row{1} << 31U;

/// What a walk reads. A body's place is its index in the tree's order.
struct TreeView {
  // In the default layouts alone. The two arrays at the end read any.
  const TreeNode* nodes;
  const Body* bodies;

  const Row* rows;            ///< By place, and with kSourceOnly.
  const TargetGroup* groups;  ///< In no order. Each has a target.
  const std::uint32_t* group_count;
  Row own_count;  ///< Later rows are copies of other ranks' bodies, which are only sources.

  /// Of the bodies by place, and of the nodes' centres. Null unless the positions are extended.
  const Vec3* remainders = nullptr;
  const Vec3* node_remainders = nullptr;

  NodeArray node_array{};  ///< The first two are the root and a massless node.
  BodyArray body_array{};  ///< By place.

  [[nodiscard]] GPUSIM_HD bool is_target(std::int64_t place) const {
    return rows[place] < own_count;
  }
  [[nodiscard]] GPUSIM_HD Row row(std::int64_t place) const { return rows[place] & ~kSourceOnly; }
};

/// A binary tree over the bodies' Morton keys, with ties broken by their rows in the input.
class Tree {
 public:
  struct Loans {
    LentMemory for_nodes, for_bodies, for_rows;
  };

  /// `bodies` must outlive it.
  explicit Tree(const Bodies& bodies) : Tree(bodies, bodies.count(), {}) {}

  /// For regions of up to so many bodies.
  Tree(const Bodies& bodies, std::int64_t capacity, const Loans& loans);

  /// Before a sort, if the memory that was lent for the rows may have been replaced.
  void find_rows_at(void* lent) {
    if (rows_.own.size() == 0) rows_.data = static_cast<Row*>(lent);
  }

  /// Before a build. The defaults are whole bodies, and split nodes.
  void lay_out(const BodyLayout& bodies, const NodeLayout& nodes) {
    body_layout_ = bodies;
    node_layout_ = nodes;
  }

  /// Sorts a region's sources, and cuts them into leaves. Throws if one is not finite.
  void sort(const Region& region = {});

  /// Builds the nodes, with the region's active particles as the targets. Bodies whose coordinates
  /// all lie within +-`hollow` count as massless. In open space it may be called again without a
  /// sort, also after the bodies have moved: the nodes are then right, but overlap more.
  void build(const ActiveSet& active = {}, float hollow = 0);

  [[nodiscard]] const Bodies& bodies() const { return *bodies_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t capacity() const { return capacity_; }
  [[nodiscard]] std::int64_t node_capacity() const { return 2 * (leaves_.size() - 1); }

  /// The least that the last sort, and a build after it, must read and write.
  [[nodiscard]] std::uint64_t sort_bytes() const;
  [[nodiscard]] std::uint64_t build_bytes() const;

  [[nodiscard]] TreeView view() const;

  /// Scratch for capacity() bodies. Whoever writes there must build again.
  [[nodiscard]] PackedBodies lend_scratch() const { return {sorted_.data, remainders_.data()}; }

 private:
  template <class T>
  struct OwnOrLent {
    Buffer<T> own;
    T* data;

    OwnOrLent(Device& device, std::int64_t count, const LentMemory& lent)
        : own(device, count * sizeof(T) <= lent.bytes ? 0 : count),
          data(own.size() > 0 ? own.data() : static_cast<T*>(lent.start)) {}
  };

  [[nodiscard]] SortArrays sort_by_keys();
  void cut(const std::uint64_t* keys, bool evenly);
  [[nodiscard]] bool packs_by_row() const;
  [[nodiscard]] BodyReader reader_of_indices() const;

  const Bodies* bodies_;
  std::int64_t capacity_;
  ArraySort sort_;
  Scan scan_;
  Buffer<std::uint32_t> leaves_;
  OwnOrLent<Body> sorted_;
  OwnOrLent<Row> rows_;        ///< Until the bodies are fetched, their indices.
  OwnOrLent<TreeNode> nodes_;  ///< The nodes with their details; before those, the sort's arrays.
  Buffer<TargetGroup> groups_;
  Buffer<std::uint32_t> meetings_;
  Buffer<Arrival> span_ends_;
  Buffer<std::uint8_t> kinships_;  ///< The bits that each leaf shares with the next.
  Buffer<std::uint8_t> targets_below_;
  Buffer<Vec3> remainders_, node_remainders_;
  Buffer<std::uint32_t> counts_;
  BodyLayout body_layout_;
  NodeLayout node_layout_ = NodeLayout::split(node_capacity());
  Region region_;
  std::int64_t count_ = 0;
  std::uint32_t leaf_count_ = 0;
};

}  // namespace gpusim
