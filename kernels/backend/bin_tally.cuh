#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"

namespace gpusim {

/// A CPU thread's own counts of the few bins that a run of neighbouring slots falls into. They
/// spare it an atomic for each particle. A bin whose entry is taken goes straight to the shared
/// counters.
class BinTally {
 public:
  explicit BinTally(std::uint32_t* counters) : counters_(counters) {}

  void add(std::uint32_t bin) {
    if (!count(bin)) count_one(counters_, bin);
  }

  /// For a ticket() later. Returns whether it holds the bin.
  bool count(std::uint32_t bin) {
    Entry& entry = entry_of(bin);
    if (entry.count == 0) entry.bin = bin;
    entry.count += entry.bin == bin ? 1 : 0;
    return entry.bin == bin;
  }

  /// Adds what it holds to the counters, which reserves so many tickets.
  void flush() {
    for (Entry& entry : entries_) {
      if (entry.count > 0) entry.count = atomic_add(counters_[entry.bin], entry.count);
    }
  }

  /// After flush(), once for each count().
  std::uint32_t ticket(std::uint32_t bin) {
    Entry& entry = entry_of(bin);
    return entry.bin == bin ? entry.count++ : take_ticket(counters_, bin);
  }

 private:
  struct Entry {
    std::uint32_t bin = 0, count = 0;
  };

  Entry& entry_of(std::uint32_t bin) { return entries_[bin * 0x9E3779B1U >> 24U]; }

  std::uint32_t* counters_;
  std::array<Entry, 256> entries_{};
};

inline constexpr std::int64_t kSlotsInRun = 1024;

/// A GPU streams the slots, as stream_each() does. The CPU calls visit(first, end) for runs of
/// them.
template <class Visit>
void tally_each(Device& device, std::int64_t count, const Visit& visit) {
  if (device.kind() == DeviceKind::gpu) return stream_each(device, count, visit);
#pragma omp parallel for schedule(static) firstprivate(visit) if (count > 4096)
  for (std::int64_t first = 0; first < count; first += kSlotsInRun)
    visit(first, std::min(first + kSlotsInRun, count));
}

}  // namespace gpusim
