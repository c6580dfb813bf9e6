#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "kernels/backend/buffer.hpp"
#include "kernels/backend/mpi/world.hpp"

namespace gpusim {

inline constexpr std::string_view kWaitStage = "exchange_wait";

/// Notes what small collective calls have waited, so that it is no stage's own time.
inline void note_waiting(Device& device) {
  if (const double ms = take_waiting_ms(); ms > 0) device.note_exchange({kWaitStage.data(), ms, 0});
}

/// Does `work`, which returns the bytes that it sent to other ranks, and notes it with the device.
template <class Work>
void time_exchange(Device& device, const char* stage, Work work) {
  device.synchronize();
  note_waiting(device);
  const auto start = std::chrono::steady_clock::now();
  const std::uint64_t bytes = work();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  take_waiting_ms();  // That is part of this exchange.
  device.note_exchange({stage, taken.count(), bytes});
}

/// Carries arrays from each rank's device to the others'. Its two boxes grow as they need to.
class ExchangeBuffer {
 public:
  /// Each box starts with `bytes`. Its exchanges are timed as `stage`.
  ExchangeBuffer(Device& device, const Ranks& ranks, const char* stage, std::int64_t bytes = 0);

  /// Device memory to fill with the items for each rank in turn.
  template <class T>
  T* outbox(std::int64_t items) {
    reserve(out_, items * sizeof(T));
    return reinterpret_cast<T*>(out_.data());
  }

  /// Collective. Returns the items that came from each rank in turn, which last until the next
  /// call. An item is `width` values.
  template <class T>
  const T* send(const Counts& sent, const Counts& received, int width = 1) {
    carry(sent, received, width * sizeof(T));
    return reinterpret_cast<const T*>(in_.data());
  }

  void drop_outbox() { out_ = {*device_, 1}; }

 private:
  void reserve(Buffer<char>& box, std::size_t bytes, MemorySpace space = MemorySpace::device);
  void carry(const Counts& sent, const Counts& received, std::size_t item_bytes);

  Device* device_;
  Ranks ranks_;
  const char* stage_;
  bool is_staged_;  ///< Through pinned memory, since MPI cannot reach the device's.
  Buffer<char> out_, in_;
  Buffer<char> staged_out_, staged_in_;
};

}  // namespace gpusim
