#include "sim/trees/forest.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "io/output/scaling.hpp"
#include "sim/trees/table_piece.hpp"

namespace gpusim {

/// Its links count from the start of its tree.
struct Forest::Row : TreeEntry {
  std::int32_t tree, index, descendant, first_progenitor, next_progenitor, central, next_in_group;
};

namespace {

std::int64_t leader_of(std::vector<std::int64_t>& leaders, std::int64_t node) {
  while (leaders[node] != node) node = leaders[node] = leaders[leaders[node]];
  return node;
}

void join_trees(std::vector<std::int64_t>& leaders, std::int64_t node, std::int64_t other) {
  const std::int64_t one = leader_of(leaders, node), two = leader_of(leaders, other);
  leaders[std::max(one, two)] = std::min(one, two);
}

template <class Row>
std::vector<HaloColumn> tree_columns(std::span<const Row> rows, bool has_long_ids) {
  TablePiece<Row> piece{rows};
  piece.add("TreeID", [](const Row& row) { return std::int64_t{row.tree}; });
  piece.add("TreeIndex", &Row::index);
  piece.add("TreeDescendant", &Row::descendant);
  piece.add("TreeMainProgenitor", &Row::first_progenitor);
  piece.add("TreeFirstProgenitor", &Row::first_progenitor);
  piece.add("TreeNextProgenitor", &Row::next_progenitor);
  piece.add("TreeFirstHaloInFOFgroup", &Row::central);
  piece.add("TreeNextHaloInFOFgroup", &Row::next_in_group);
  piece.add("SnapNum", &Row::catalogue);
  piece.add("GroupNr", &Row::group);
  piece.add("SubhaloNr", &Row::subhalo);
  piece.add("SubhaloLen", &Row::length);
  if (has_long_ids) {
    piece.add("SubhaloIDMostbound", &Row::most_bound_id);
  } else {  // As SAGE reads them.
    piece.add("SubhaloIDMostbound",
              [](const Row& row) { return static_cast<std::uint32_t>(row.most_bound_id); });
  }
  piece.add("Group_M_Crit200", &Row::group_mass, kMassScaling);
  piece.add("SubhaloMass", &Row::mass, kMassScaling);
  piece.add("SubhaloPeakMass", &Row::peak_mass, kMassScaling);
  piece.add("SubhaloPos", &Row::position, kComovingLength);
  piece.add("SubhaloVel", &Row::velocity, kPeculiarVelocity);
  piece.add("SubhaloSpin", &Row::spin, kSpecificSpin);
  piece.add("SubhaloVelDisp", &Row::velocity_dispersion, kPeculiarVelocity);
  piece.add("SubhaloVmax", &Row::vmax, kPeculiarVelocity);
  piece.add("SubhaloPeakVmax", &Row::peak_vmax, kPeculiarVelocity);
  piece.add("SubhaloVmaxRad", &Row::vmax_radius, kPhysicalLength);
  piece.add("SubhaloHalfmassRad", &Row::half_mass_radius, kPhysicalLength);
  return std::move(piece.columns);
}

}  // namespace

Forest::Forest(TreeRecord& record) : record_(&record) {
  std::vector<std::int64_t> leaders(record.node_count());
  std::iota(leaders.begin(), leaders.end(), 0);
  find_descendants(leaders);
  place_rows(std::move(leaders));
}

void Forest::find_descendants(std::vector<std::int64_t>& leaders) {
  descendants_.assign(leaders.size(), kNoNode);
  next_progenitors_ = descendants_;
  goes_on_.resize(leaders.size());
  std::vector<std::int64_t> mains;
  mains.reserve(leaders.size());
  std::vector<TreeEntry> nodes;
  for (int catalogue = 0; catalogue < record_->catalogues(); ++catalogue) {
    record_->read_nodes(catalogue, nodes);
    for (const TreeEntry& each : nodes) {
      const std::int64_t node = std::ssize(mains), main = mains.emplace_back(each.main_progenitor);
      has_long_ids_ |= each.most_bound_id > std::numeric_limits<std::uint32_t>::max();
      if (each.is_central == 0) join_trees(leaders, node, node - 1);
      if (main == kNoNode) continue;
      descendants_[main] = node;
      goes_on_[main] = true;
      join_trees(leaders, node, main);
    }
  }
  std::vector<Merger> mergers = record_->read_mergers();
  std::ranges::reverse(mergers);
  for (const auto [node, descendant] : mergers) {
    if (goes_on_[node]) continue;
    descendants_[node] = descendant;
    next_progenitors_[node] = std::exchange(next_progenitors_[mains[descendant]], node);
    join_trees(leaders, node, descendant);
  }
}

void Forest::place_rows(std::vector<std::int64_t> leaders) {
  constexpr std::int32_t kNoTree = -1;
  trees_.assign(leaders.size(), kNoTree);
  rows_.resize(leaders.size());
  for (int catalogue = record_->catalogues() - 1; catalogue >= 0; --catalogue) {
    for (std::int64_t node = record_->first_node(catalogue);
         node < record_->first_node(catalogue + 1); ++node) {
      std::int32_t& tree = trees_[leader_of(leaders, node)];
      if (tree == kNoTree) {
        tree = static_cast<std::int32_t>(starts_.size());
        starts_.push_back(0);
      }
      trees_[node] = tree;
      rows_[node] = starts_[tree]++;
    }
  }
  starts_.push_back(0);
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::int64_t{0});
  for (std::size_t node = 0; node < rows_.size(); ++node) rows_[node] += starts_[trees_[node]];
}

void Forest::read_rows(std::int64_t first, std::span<Row> rows) const {
  std::vector<TreeEntry> nodes;
  for (int catalogue = 0; catalogue < record_->catalogues(); ++catalogue) {
    record_->read_nodes(catalogue, nodes);
    std::int64_t node = record_->first_node(catalogue), central = node;
    for (std::size_t i = 0; i < nodes.size(); ++i, ++node) {
      if (nodes[i].is_central != 0) central = node;
      if (rows_[node] < first || rows_[node] - first >= std::ssize(rows)) continue;
      const auto index = [&](std::int64_t of) {
        return static_cast<std::int32_t>(of == kNoNode ? -1 : rows_[of] - starts_[trees_[node]]);
      };
      const bool ends_group = i + 1 == nodes.size() || nodes[i + 1].is_central != 0;
      rows[rows_[node] - first] = {nodes[i],
                                   trees_[node],
                                   index(node),
                                   index(descendants_[node]),
                                   index(nodes[i].main_progenitor),
                                   index(next_progenitors_[node]),
                                   index(central),
                                   index(ends_group ? kNoNode : node + 1)};
    }
  }
}

MergerTrees Forest::trees() const {
  const TreeUnits& units = record_->units();
  MergerTrees trees;
  for (const double time : record_->times()) {
    trees.times.push_back(units.time(time));
    trees.redshifts.push_back(units.universe.cosmology ? 1 / time - 1 : 0);
  }
  for (std::size_t tree = 0; tree + 1 < starts_.size(); ++tree)
    trees.lengths.push_back(static_cast<std::int32_t>(starts_[tree + 1] - starts_[tree]));
  trees.halos.rows = rows_.size();
  trees.halos.read = [this](const HaloTable::Visit& visit) {
    // Each batch of rows is one pass over the spool.
    const std::int64_t count = std::ssize(rows_);
    const std::int64_t at_once = std::max<std::int64_t>(1 << 19, count / 16 + 1);
    std::vector<Row> rows;
    if (count == 0) visit(tree_columns<Row>(rows, has_long_ids_));
    for (std::int64_t first = 0; first < count; first += at_once) {
      rows.resize(std::min(at_once, count - first));
      read_rows(first, rows);
      for (std::size_t at = 0; at < rows.size(); at += kRowsOfPiece) {
        visit(tree_columns<Row>({&rows[at], std::min(kRowsOfPiece, rows.size() - at)},
                                has_long_ids_));
      }
    }
  };
  return trees;
}

}  // namespace gpusim
