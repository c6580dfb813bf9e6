#include <algorithm>
#include <bit>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/halos/core_tracers.hpp"

namespace gpusim {
namespace {

struct NumberTracer {
  std::uint32_t* tracers;

  GPUSIM_HD void operator()(std::int64_t i) const { tracers[i] = static_cast<std::uint32_t>(i); }
};

struct AddClaim {
  TracersView tracers;
  const std::uint64_t* standings;
  const Row* rows;
  GlobalIndices global_indices;
  const std::uint32_t* part_of;
  Claim* claims;

  GPUSIM_HD void operator()(std::int64_t member) const {
    tracers.for_tracers_of(global_indices[rows[member]], [&](std::uint32_t tracer) {
      const std::uint64_t weight = vote_weight(tracer % kCoreSize);
      atomic_add(claims[part_of[member]].weight, weight);
      atomic_add(claims[part_of[member]].standing, weight * standings[tracer / kCoreSize]);
    });
  }
};

struct CountVotes {
  const std::uint64_t* hosts;
  std::uint32_t* counter;
  CoreVote* votes;

  GPUSIM_HD void operator()(std::int64_t core) const {
    const std::uint64_t* own = hosts + kCoreSize * core;
    for (int rank = 0; rank < kCoreSize; ++rank) {
      std::uint32_t weight = 0;
      bool is_first = own[rank] != 0;
      for (int other = 0; other < kCoreSize && is_first; ++other) {
        if (own[other] != own[rank]) continue;
        is_first = other >= rank;
        weight += vote_weight(other);
      }
      if (is_first && weight >= CoreVote::kLeastWeight)
        votes[take_ticket(counter, 0)] = {own[rank] - 1, static_cast<std::uint32_t>(core), weight};
    }
  }
};

}  // namespace

CoreTracers::CoreTracers(Device& device, std::span<const std::uint64_t> indices,
                         const std::vector<std::uint64_t>& standings)
    : device_(&device),
      standings_(device, standings),
      hosts_(device, std::ssize(indices)),
      sort_(device, std::ssize(indices)) {
  if (indices.empty()) return;
  require_sortable(hosts_.size());
  device.clear(hosts_.data(), hosts_.bytes());
  device.copy(sort_.keys(), indices.data(), indices.size_bytes());
  for_each(device, hosts_.size(), NumberTracer{sort_.values()});
  sort_(hosts_.size(), static_cast<int>(std::bit_width(std::ranges::max(indices))));
  device.synchronize();
}

TracersView CoreTracers::view() const {
  return {sort_.keys(), sort_.values(), static_cast<std::uint32_t>(hosts_.size()), hosts_.data()};
}

std::vector<Claim> CoreTracers::claims(Device& device, const Row* rows,
                                       GlobalIndices global_indices, const std::uint32_t* part_of,
                                       std::int64_t members, std::int64_t parts) const {
  const Buffer<Claim> claims(device, parts);
  device.clear(claims.data(), claims.bytes());
  for_each(device, members,
           AddClaim{view(), standings_.data(), rows, global_indices, part_of, claims.data()});
  return download(device, claims.data(), parts);
}

std::vector<CoreVote> CoreTracers::votes() const {
  static_assert(CoreVote::kLeastWeight > vote_weight(0));
  const Buffer<CoreVote> votes(*device_, hosts_.size() / 2);
  const Buffer<std::uint32_t> counter(*device_, std::vector<std::uint32_t>{0});
  for_each(*device_, standings_.size(), CountVotes{hosts_.data(), counter.data(), votes.data()});
  return download(*device_, votes.data(), download(*device_, counter.data(), 1)[0]);
}

}  // namespace gpusim
