#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/backend/search.hpp"
#include "kernels/backend/sort.hpp"
#include "layouts/particle.hpp"

// A subhalo's *core* is its most bound particles. The cores of earlier subhalos are traced into a
// later catalogue, where each particle votes for the subhalo that holds it.

namespace gpusim {

inline constexpr int kCoreSize = 16;

/// Of the vote of a core's particle. The most bound has rank 0.
GPUSIM_HD constexpr std::uint32_t vote_weight(std::uint32_t rank) { return 24 - rank; }
inline constexpr std::uint32_t kCoreWeight = kCoreSize * (24 + 24 - (kCoreSize - 1)) / 2;

/// All of one core's votes for one subhalo.
struct CoreVote {
  static constexpr std::uint32_t kLeastWeight = kCoreWeight / 10;  ///< More than one particle's.

  std::uint64_t subhalo;  ///< The global index of its most bound particle.
  std::uint32_t core;
  std::uint32_t weight;
};

/// The votes that lie in a part of a halo.
struct Claim {
  std::uint64_t weight = 0;
  std::uint64_t standing = 0;  ///< The sum of each one's weight times its core's standing.

  /// Whether this part stays the main body although the other has more members. That keeps a
  /// central and its satellite from taking turns at the mass which they share.
  [[nodiscard]] bool prevails(std::uint64_t size, const Claim& other,
                              std::uint64_t other_size) const {
    return 2 * weight > kCoreWeight && 2 * other.weight > kCoreWeight &&
           standing > other.standing && 3 * size >= other_size;
  }
};

struct TracersView {
  const std::uint64_t* indices;  ///< Global, and ascending.
  const std::uint32_t* tracers;  ///< For each of those, kCoreSize times its core plus its rank.
  std::uint32_t count;
  std::uint64_t* hosts;  ///< By tracer: 1 + CoreVote::subhalo, or 0 for none.

  /// A particle may be in several cores, of different times.
  template <class Visit>
  GPUSIM_HD void for_tracers_of(std::uint64_t index, Visit visit) const {
    for (std::uint32_t at = first_at_least(indices, 0, count, index);
         at < count && indices[at] == index; ++at)
      visit(tracers[at]);
  }
};

class CoreTracers {
 public:
  /// kCoreSize global indices for each core. Of two cores, that of the higher standing is the
  /// likelier to be a central's.
  CoreTracers(Device& device, std::span<const std::uint64_t> indices,
              const std::vector<std::uint64_t>& standings);

  static constexpr std::uint64_t bytes_for(std::int64_t cores) {
    return cores * kCoreSize * (32 + sizeof(CoreVote) / 2 + 1);
  }

  /// The search for subhalos fills in its hosts.
  [[nodiscard]] TracersView view() const;

  /// In each of `parts`, from the rows of some members and the part of each, on the device.
  [[nodiscard]] std::vector<Claim> claims(Device& device, const Row* rows,
                                          GlobalIndices global_indices,
                                          const std::uint32_t* part_of, std::int64_t members,
                                          std::int64_t parts) const;

  /// In no order.
  [[nodiscard]] std::vector<CoreVote> votes() const;

 private:
  Device* device_;
  Buffer<std::uint64_t> standings_, hosts_;
  KeySort sort_;
};

}  // namespace gpusim
