#pragma once

#include <cstdint>

#include "layouts/host_device.hpp"

// Relaxed atomics for both devices. Those that return a value return what was there before.

namespace gpusim {

GPUSIM_HD std::uint32_t atomic_add(std::uint32_t& counter, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&counter, value);
#else
  return __atomic_fetch_add(&counter, value, __ATOMIC_RELAXED);
#endif
}

GPUSIM_HD std::uint64_t atomic_add(std::uint64_t& counter, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(reinterpret_cast<unsigned long long*>(&counter), value);
#else
  return __atomic_fetch_add(&counter, value, __ATOMIC_RELAXED);
#endif
}

/// Does not wait for the old value, which on a GPU is much quicker.
GPUSIM_HD void atomic_add_blindly(std::uint32_t& counter, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  asm volatile("red.relaxed.gpu.global.add.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(&counter)),
               "r"(value));
#else
  atomic_add(counter, value);
#endif
}

/// Sets it to 1, as other threads may at the same time.
GPUSIM_HD void raise_flag(std::uint8_t& flag) {
#ifdef __CUDA_ARCH__
  flag = 1;
#else
  __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
#endif
}

/// Stores `value` if the word is zero.
GPUSIM_HD std::uint64_t atomic_claim(std::uint64_t& word, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<unsigned long long*>(&word), 0, value);
#else
  std::uint64_t found = 0;
  __atomic_compare_exchange_n(&word, &found, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return found;
#endif
}

/// Swaps in `value`. Not relaxed: a later caller sees all that an earlier one wrote before.
GPUSIM_HD std::uint32_t atomic_hand_over(std::uint32_t& word, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  std::uint32_t before = 0;
  asm volatile("atom.acq_rel.gpu.global.exch.b32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(__cvta_generic_to_global(&word)), "r"(value)
               : "memory");
  return before;
#else
  return __atomic_exchange_n(&word, value, __ATOMIC_ACQ_REL);
#endif
}

#ifdef __CUDA_ARCH__
/// The lanes of a warp that hold the same key.
struct KeyPeers {
  unsigned lanes;
  unsigned ahead;  ///< How many of them come before this one.

  __device__ explicit KeyPeers(std::uint32_t key)
      : lanes(__match_any_sync(__activemask(), key)),
        ahead(__popc(lanes & ((1U << threadIdx.x % 32) - 1))) {}
};
#endif

/// Adds one to counters[key], and returns nothing. Lanes that share a key share one atomic.
GPUSIM_HD void count_one(std::uint32_t* counters, std::uint32_t key) {
#ifdef __CUDA_ARCH__
  const KeyPeers peers(key);
  if (peers.ahead == 0) atomicAdd(&counters[key], __popc(peers.lanes));
#else
  atomic_add(counters[key], 1);
#endif
}

/// Likewise, but returns this caller's own count.
GPUSIM_HD std::uint32_t take_ticket(std::uint32_t* counters, std::uint32_t key) {
#ifdef __CUDA_ARCH__
  const KeyPeers peers(key);
  const std::uint32_t first = peers.ahead == 0 ? atomicAdd(&counters[key], __popc(peers.lanes)) : 0;
  return __shfl_sync(peers.lanes, first, __ffs(peers.lanes) - 1) + peers.ahead;
#else
  return atomic_add(counters[key], 1);
#endif
}

}  // namespace gpusim
