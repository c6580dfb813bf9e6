#pragma once

#include <cstdint>
#include <vector>

#include "kernels/backend/scratch.hpp"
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
  std::vector<Row> members;                ///< Ascending within a halo. Empty unless asked for.
  const Row* members_on_device = nullptr;  ///< In the finder's scratch, until that is used again.
};

/// Periodic friends-of-friends.
class HaloFinder {
 public:
  struct Spec {
    std::int64_t count = 0;  ///< Under 2^31.
    float box = 0;
    float linking_length = 0;
    std::int64_t min_members = 20;
    MassSource masses;
    LinkFilter filter{};
  };

  /// `scratch` holds scratch_bytes(), and others may use it between searches.
  HaloFinder(Device& device, const Spec& spec, Scratch scratch);

  static std::uint64_t scratch_bytes(std::int64_t count) {
    return Scratch::bytes_for<Arrays>(count);
  }

  /// Waits for the device.
  FoundHalos find(const ReadoutSource& source, bool with_members);

 private:
  /// A search takes no more than its sorts do: all else lives in arrays that they leave idle.
  struct Arrays {
    std::int64_t padded_count;
    std::uint64_t* keys;    ///< Two arrays, end to end.
    std::uint32_t* values;  ///< Likewise.
    std::uint32_t* counter;
    HaloMoments* runs;
    std::int64_t batch;
    HaloMoments* halos;  ///< A batch of them.

    Arrays(Scratch& scratch, std::int64_t count);
  };

  /// Returns where each halo's members start, and leaves them sorted in `lists`.
  std::vector<std::uint32_t> list_members(const ParticleStore& particles, SortArrays& lists);

  Device* device_;
  Spec spec_;
  LinkGrid grid_;
  Arrays arrays_;
  ArraySort sort_;
};

}  // namespace gpusim
