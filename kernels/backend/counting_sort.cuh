#pragma once

#include <cstdint>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/backend/scan.hpp"

namespace gpusim {

/// Whether neighbouring items tend to share a bin. A GPU's warp then merges their atomics, which
/// only costs time where they do not.
enum class Locality { clustered, scattered };

/// One pass of a counting sort: the first counts, and the second places.
template <Locality kLocality, bool kPlaces, class Items>
struct CountingPass {
  Items items;
  std::uint32_t* counters;

  [[nodiscard]] GPUSIM_HD auto load(std::int64_t index) const { return items.load(index); }

  template <class Item>
  GPUSIM_HD void use(std::int64_t index, const Item& item) const {
    constexpr bool kMerges = kLocality == Locality::clustered;
    const std::uint32_t bin = items.bin(item);
    if constexpr (kPlaces) {
      items.put(kMerges ? take_ticket(counters, bin) : atomic_add(counters[bin], 1), index, item);
    } else {
      kMerges ? count_one(counters, bin) : atomic_add_blindly(counters[bin], 1);
    }
  }
};

/// Sorts `count` items into `bins`, in no order within a bin. `items` has load(index), bin(item)
/// and put(place, index, item). `starts` gets the first place of each bin, and then the count.
template <Locality kLocality, class Items>
void counting_sort(Device& device, const Scan& scan, std::int64_t count, const Items& items,
                   std::uint32_t* starts, std::int64_t bins) {
  // A bin's counter ends at the start of the next bin, so it lies one word on.
  std::uint32_t* counters = starts + 1;
  device.clear(starts, (bins + 1) * sizeof(std::uint32_t));
  stream_each(device, count, CountingPass<kLocality, false, Items>{items, counters});
  scan(counters, bins);
  stream_each(device, count, CountingPass<kLocality, true, Items>{items, counters});
}

}  // namespace gpusim
