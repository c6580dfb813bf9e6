#pragma once

#include <cstdint>
#include <vector>

#include "sim/trees/tree_record.hpp"

namespace gpusim {

/// Sorts the nodes of a record into trees. As in GADGET-4, a tree has all that are joined by
/// descent or by sharing a group. Within it, and from tree to tree by their roots, later catalogues
/// come first, and each in the order of its nodes.
class Forest {
 public:
  /// At most, with the piece that it writes.
  static constexpr std::uint64_t kBytesOfNode = 48;

  /// `record` must outlive it.
  explicit Forest(TreeRecord& record);

  /// Of a node in /TreeHalos.
  [[nodiscard]] std::int64_t row(std::int64_t node) const { return rows_[node]; }

  /// Whether it is the main progenitor of a later one.
  [[nodiscard]] bool goes_on(std::int64_t node) const { return goes_on_[node]; }

  [[nodiscard]] std::int64_t next_progenitor(std::int64_t node) const {
    return next_progenitors_[node];
  }
  [[nodiscard]] std::int64_t tree_count() const { return std::ssize(starts_) - 1; }

  /// Its table can be read for as long as this lasts.
  [[nodiscard]] MergerTrees trees() const;

 private:
  struct Row;

  void find_descendants(std::vector<std::int64_t>& leaders);
  void place_rows(std::vector<std::int64_t> leaders);
  void read_rows(std::int64_t first, std::span<Row> rows) const;

  TreeRecord* record_;
  // For each node.
  std::vector<std::int64_t> descendants_, next_progenitors_, rows_;
  std::vector<std::int32_t> trees_;
  std::vector<bool> goes_on_;

  std::vector<std::int64_t> starts_;  ///< Of each tree's rows, and then their count.
  bool has_long_ids_ = false;
};

}  // namespace gpusim
