#include "sim/trees/tree_section.hpp"

#include <algorithm>
#include <map>

#include "io/report/html.hpp"
#include "io/report/notation.hpp"

namespace gpusim {
namespace {

constexpr std::size_t kMostDrawnBranches = 24;

/// A branch from its last node back, and the node that it merges into.
struct DrawnBranch {
  std::vector<TreeEntry> nodes;
  std::optional<TreeEntry> descendant;
};

/// From `root` on, it takes the heaviest branch that merges into one that it has.
std::vector<DrawnBranch> heaviest_branches(TreeRecord& record, const Forest& forest,
                                           std::int64_t root) {
  struct Candidate {
    std::int64_t node;
    DrawnBranch branch;
  };
  std::multimap<float, Candidate, std::greater<>> candidates{{0, {root, {}}}};
  std::vector<DrawnBranch> drawn;
  while (!candidates.empty() && drawn.size() < kMostDrawnBranches) {
    auto [node, branch] = std::move(candidates.extract(candidates.begin()).mapped());
    while (node != kNoNode) {
      const TreeEntry& values = branch.nodes.emplace_back(record.read_node(node));
      node = values.main_progenitor;
      for (std::int64_t other = node == kNoNode ? node : forest.next_progenitor(node);
           other != kNoNode; other = forest.next_progenitor(other))
        candidates.insert({record.read_node(other).peak_mass, {other, {{}, values}}});
    }
    drawn.push_back(std::move(branch));
  }
  return drawn;
}

}  // namespace

std::string tree_section(TreeRecord& record, const Forest& forest) {
  const int last = record.catalogues() - 1;
  if (record.first_node(last) == record.node_count()) return {};
  const TreeUnits& units = record.units();
  const html::Notation words(units.universe);
  const auto point = [&](const TreeEntry& node) {
    return html::Point{units.time(record.times()[node.catalogue]) * words.time_factor,
                       node.mass * words.mass_factor};
  };
  std::vector<html::Series> lines;
  for (const DrawnBranch& branch : heaviest_branches(record, forest, record.first_node(last))) {
    const bool is_main = lines.empty();
    html::Series line{is_main             ? "The main branch"
                      : lines.size() == 1 ? "Merged"
                                          : "",
                      {},
                      is_main ? 0 : 1};
    for (const TreeEntry& node : branch.nodes) line.points.push_back(point(node));
    std::ranges::reverse(line.points);
    lines.push_back(line);
    if (branch.descendant) {
      lines.push_back(
          {"", {line.points.back(), point(*branch.descendant)}, html::kGrey, html::Stroke::dashed});
    }
  }
  const std::string facts = html::facts({{"Times", html::count(record.catalogues())},
                                         {"Trees", html::count(forest.tree_count())},
                                         {"Subhalos in them", html::count(record.node_count())}});
  return html::section(
      "Merger trees",
      html::card(
          "The largest halo's tree",
          html::plot(words.time_axis(), words.mass_axis("bound mass M"), lines),
          "Its heaviest branches. A dashed line joins each to the one that it merges into.") +
          html::wide(facts));
}

}  // namespace gpusim
