#include "sim/trees/branches.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace gpusim {
namespace {

constexpr std::int64_t kNobody = -1;

/// Enough of a core to carry its branch on, though more of it lies elsewhere.
constexpr std::uint32_t kStrongWeight = kCoreWeight / 4;

struct Vote {
  std::int64_t branch = kNobody, subhalo = kNobody;
  std::uint32_t weight = 0;
};

/// Pairs each subhalo with at most one earlier branch, which it continues.
class Matching {
 public:
  Matching(std::span<const Branch> earlier, std::span<const CoreVote> core_votes,
           std::span<const Subhalo> subhalos)
      : best(earlier.size()), mains(subhalos.size()), goes_on(earlier.size()), earlier_(earlier) {
    std::unordered_map<std::uint64_t, std::int64_t> row_of(subhalos.size());
    for (std::int64_t row = 0; row < std::ssize(subhalos); ++row)
      row_of.emplace(subhalos[row].core[0], row);
    std::vector<Vote> votes;
    votes.reserve(core_votes.size());
    for (const CoreVote& each : core_votes) {
      const Vote& vote = votes.emplace_back(Vote{each.core, row_of.at(each.subhalo), each.weight});
      if (merit(vote) > merit(best[each.core])) best[each.core] = vote;
    }
    match_best();
    match_rest(std::move(votes));
    keep_centrals(subhalos);
  }

  std::vector<Vote> best;   ///< Where most of each branch's core lies.
  std::vector<Vote> mains;  ///< Of the branch that each subhalo continues.
  std::vector<bool> goes_on;

 private:
  /// No two votes have the same.
  [[nodiscard]] std::tuple<std::uint64_t, std::int64_t, std::int64_t> merit(
      const Vote& vote) const {
    return {vote.weight == 0 ? 0 : vote.weight * earlier_[vote.branch].standing(), -vote.branch,
            -vote.subhalo};
  }

  void match_best() {
    for (const Vote& vote : best) {
      if (vote.weight >= kStrongWeight && merit(vote) > merit(mains[vote.subhalo]))
        mains[vote.subhalo] = vote;
    }
    for (const Vote& vote : mains) {
      if (vote.branch != kNobody) goes_on[vote.branch] = true;
    }
  }

  /// A stripped satellite may have left most of its core to its host.
  void match_rest(std::vector<Vote> votes) {
    const auto is_void = [&](const Vote& vote) {
      const bool is_best = best[vote.branch].subhalo == vote.subhalo;
      return goes_on[vote.branch] || mains[vote.subhalo].branch != kNobody ||
             (vote.weight < kStrongWeight && (!is_best || earlier_[vote.branch].is_lost != 0));
    };
    std::erase_if(votes, is_void);
    std::ranges::sort(votes, std::greater{}, [&](const Vote& vote) { return merit(vote); });
    for (const Vote& vote : votes) {
      if (is_void(vote)) continue;
      mains[vote.subhalo] = vote;
      goes_on[vote.branch] = true;
    }
  }

  /// If a central's core has become a small subhalo in a main body that has no history, the branch
  /// stays with the main body.
  void keep_centrals(std::span<const Subhalo> subhalos) {
    for (std::size_t row = 0, first = 0; row < subhalos.size(); ++row) {
      if (subhalos[row].halo != subhalos[first].halo) first = row;
      if (mains[first].branch != kNobody || mains[row].branch == kNobody) continue;
      const Branch& branch = earlier_[mains[row].branch];
      if (branch.is_central != 0 && branch.is_lost == 0 && 2 * subhalos[row].length < branch.length)
        mains[first].branch = std::exchange(mains[row], {}).branch;
    }
  }

  std::span<const Branch> earlier_;
};

/// Chooses each group's central, and numbers the nodes. The branches still have their earlier
/// `is_senior`: a satellite takes over only once it has half as many members again, even if the
/// group has fallen apart for a while.
void number_nodes(std::span<const Subhalo> subhalos, std::int64_t node, const LinkTimes& times,
                  std::vector<Branch>& branches) {
  for (std::size_t first = 0, end = 0; first < subhalos.size(); first = end) {
    while (end < subhalos.size() && subhalos[end].halo == subhalos[first].halo) ++end;
    const auto group = std::span(branches).subspan(first, end - first);
    Branch& central = *std::ranges::max_element(group, {}, &Branch::standing);
    central.node = node++;
    for (Branch& branch : group) {
      if (&branch == &central) continue;
      branch.node = node++;
      branch.is_senior = 0;
      branch.junior_until = times.later;
      if (2 * branch.length > central.length) central.junior_until = times.now;
    }
    central.is_central = 1;
    central.is_senior = times.now >= central.junior_until ? 1 : 0;
  }
}

}  // namespace

LinkedCatalogue link_catalogue(std::span<const Branch> earlier, std::span<const CoreVote> votes,
                               std::span<const Subhalo> subhalos, std::int64_t first_node,
                               const LinkTimes& times) {
  const Matching matching(earlier, votes, subhalos);
  LinkedCatalogue linked;
  linked.branches.reserve(subhalos.size() + earlier.size() / 2);
  for (std::size_t row = 0; row < subhalos.size(); ++row) {
    const std::int64_t main = matching.mains[row].branch;
    const Branch before = main == kNobody ? Branch{} : earlier[main];
    linked.main_progenitors.push_back(before.node);
    linked.branches.push_back({.core = subhalos[row].core,
                               .length = subhalos[row].length,
                               .peak_mass = std::max(before.peak_mass, subhalos[row].mass),
                               .peak_vmax = std::max(before.peak_vmax, subhalos[row].vmax),
                               .junior_until = before.junior_until,
                               .is_senior = before.is_senior});
  }
  number_nodes(subhalos, first_node, times, linked.branches);

  for (std::size_t i = 0; i < earlier.size(); ++i) {
    if (matching.goes_on[i]) continue;
    Branch lost = earlier[i];
    if (std::exchange(lost.is_lost, 1) == 0) lost.sought_until = times.later;
    const std::int64_t host = matching.best[i].subhalo;
    const Vote main = host == kNobody ? Vote{} : matching.mains[host];
    if (main.branch != kNobody && std::exchange(lost.has_merged, 1) == 0)
      linked.mergers.push_back({lost.node, linked.branches[host].node});
    if (times.now > lost.sought_until) continue;
    // While the two may yet part, the host's most bound particles are a mix of both.
    if (2 * main.weight > kCoreWeight && 10 * lost.length > subhalos[host].length)
      linked.branches[host].core = earlier[main.branch].core;
    linked.branches.push_back(lost);
  }
  return linked;
}

}  // namespace gpusim
