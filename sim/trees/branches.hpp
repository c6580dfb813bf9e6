#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "gpusim/results.hpp"
#include "kernels/halos/core_tracers.hpp"

// A *node* is a subhalo at one time. Nodes are numbered through all the catalogues, by group, with
// the central first. A *branch* is a line of main progenitors.

namespace gpusim {

inline constexpr std::int64_t kNoNode = -1;

/// The latest node of a branch that may go on. Checkpoints hold its bytes.
struct Branch {
  std::array<std::uint64_t, kCoreSize> core{};
  std::int64_t node = kNoNode;
  std::int64_t length = 0;
  double peak_mass = 0, peak_vmax = 0;
  double sought_until = 0;                                         ///< If it is lost.
  double junior_until = -std::numeric_limits<double>::infinity();  ///< If it has been a satellite.
  std::int16_t is_central = 0;
  std::int16_t is_senior = 0;  ///< A central that has not lately been a satellite.
  std::int16_t is_lost = 0;    ///< It has no subhalo in the latest catalogue.
  std::int16_t has_merged = 0;

  /// Its claim to a subhalo that others claim too.
  [[nodiscard]] std::uint64_t standing() const {
    return length * (is_senior != 0 ? 3 : 2) * (is_lost != 0 ? 1 : 2);
  }
};

/// It is void if the branch is found again.
struct Merger {
  std::int64_t node, descendant;
};

struct LinkedCatalogue {
  /// One for each subhalo, in the catalogue's order; and then those that are lost.
  std::vector<Branch> branches;
  std::vector<std::int64_t> main_progenitors;  ///< The node of each subhalo's.
  std::vector<Merger> mergers;
};

struct LinkTimes {
  double now;
  double later;  ///< Until then, a branch that is now lost is sought, and a satellite stays junior.
};

/// Continues the `earlier` branches into a catalogue, by their cores' votes, which may come in any
/// order.
LinkedCatalogue link_catalogue(std::span<const Branch> earlier, std::span<const CoreVote> votes,
                               std::span<const Subhalo> subhalos, std::int64_t first_node,
                               const LinkTimes& times);

}  // namespace gpusim
