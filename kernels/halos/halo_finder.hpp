#pragma once

#include <cstdint>
#include <vector>

#include "kernels/backend/sort.hpp"
#include "kernels/halos/halo_sums.hpp"
#include "kernels/halos/link_cells.hpp"
#include "kernels/halos/link_filter.hpp"
#include "kernels/particles/readout.hpp"

namespace gpusim {

/// Longest first, and equal ones by where they lie.
struct FoundHalos {
  std::vector<std::uint32_t> starts{0};  ///< Of each halo's members, and then their count.
  std::vector<HaloMoments> moments;

  /// Ascending within a halo. They stay on the device if the box was one slab, and are then on the
  /// host only if they were asked for.
  std::vector<Row> members;
  Buffer<Row> members_on_device;

  /// Either of them, for Device::copy.
  [[nodiscard]] const Row* rows() const {
    return members_on_device.size() > 0 ? members_on_device.data() : members.data();
  }
};

struct GroupSpec {
  float box = 0;
  float linking_length = 0;
  std::int64_t min_members = 20;
  MassSource masses;
  LinkFilter filter{};
};

/// Periodic friends-of-friends. It links as thick a slab at a time as `device` has free memory for,
/// which changes no bit of the result. `source` must have the slot of each row.
FoundHalos find_groups(Device& device, const GroupSpec& spec, const ReadoutSource& source,
                       bool with_members);

/// For each particle of a slab.
inline constexpr std::int64_t kLinkingBytes = 25;

}  // namespace gpusim
