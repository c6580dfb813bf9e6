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

/// Set in the row of a body that is in the tree only as a source.
inline constexpr Row kSourceOnly = Row{1} << 31U;

/// What a walk reads. A body's place is its index in the tree's order.
struct TreeView {
  // In the default layouts alone. The two arrays at the end read any.
  const TreeNode* nodes;
  const NodeDetail* details;
  const Body* bodies;

  const Row* rows;              ///< By place, and with kSourceOnly.
  const std::uint32_t* groups;  ///< The first place of each, and the end of the last.
  std::uint32_t group_count;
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
  /// `bodies` must outlive it.
  explicit Tree(const Bodies& bodies) : Tree(bodies, bodies.count()) {}

  /// For regions of up to so many bodies.
  Tree(const Bodies& bodies, std::int64_t capacity);

  /// Before a build. The defaults are whole bodies, and split nodes.
  void lay_out(const BodyLayout& bodies, const NodeLayout& nodes) {
    body_layout_ = bodies;
    node_layout_ = nodes;
  }

  /// Sorts the bodies, and cuts them into leaves and groups. Throws if one is not finite.
  void sort() { sort({}, {}); }

  /// Likewise for a region's sources. Its targets are the active particles among them.
  void sort(const Region& region, const ActiveSet& active);

  /// Builds the nodes. Bodies whose coordinates all lie within +-`hollow` count as massless. Only
  /// for packed bodies may it be called again without a sort.
  void build(float hollow = 0);

  [[nodiscard]] const Bodies& bodies() const { return *bodies_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t capacity() const { return sorted_.size(); }
  [[nodiscard]] std::int64_t node_capacity() const { return nodes_.size() / 2; }

  /// The least that the last sort, and a build after it, must read and write.
  [[nodiscard]] std::uint64_t sort_bytes() const;
  [[nodiscard]] std::uint64_t build_bytes() const;

  [[nodiscard]] TreeView view() const;

  /// Scratch for capacity() bodies. Whoever writes there must sort and build again.
  [[nodiscard]] PackedBodies lend_scratch() const { return {sorted_.data(), remainders_.data()}; }

 private:
  [[nodiscard]] SortArrays sort_by_keys();
  void cut(const std::uint64_t* keys, bool evenly);
  [[nodiscard]] NodeDetail* details() const;

  const Bodies* bodies_;
  ArraySort sort_;
  Scan scan_;
  Buffer<Body> sorted_;
  Buffer<Row> rows_;  ///< Until the bodies are fetched, their indices.
  Buffer<std::uint32_t> leaves_;
  Buffer<std::uint32_t> groups_;
  Buffer<TreeNode> nodes_;  ///< The nodes with their details; before those, the sort's arrays.
  Buffer<std::uint32_t> meetings_;
  Buffer<std::uint8_t> kinships_;  ///< The bits that each leaf shares with the next.
  Buffer<Vec3> remainders_, node_remainders_;
  Buffer<std::uint32_t> counts_;
  BodyLayout body_layout_;
  NodeLayout node_layout_ = NodeLayout::split(node_capacity());
  Region region_;
  ActiveSet active_;
  std::int64_t count_ = 0;
  std::uint32_t leaf_count_ = 0;
  std::uint32_t group_count_ = 0;
};

}  // namespace gpusim
