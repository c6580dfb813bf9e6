#include "kernels/ranks/exchange_buffer.hpp"

#include <algorithm>

#include "kernels/backend/mpi/world.hpp"

namespace gpusim {

ExchangeBuffer::ExchangeBuffer(Device& device, const Ranks& ranks, const char* stage,
                               std::int64_t bytes)
    : device_(&device),
      ranks_(ranks),
      stage_(stage),
      is_staged_(device.kind() == DeviceKind::gpu && !mpi_reaches_gpu()),
      // Never null, which MPI would take for one array given twice.
      out_(device, std::max<std::int64_t>(bytes, 1)),
      in_(device, out_.size()),
      staged_out_(device, is_staged_ ? out_.size() : 0, MemorySpace::staging),
      staged_in_(device, staged_out_.size(), MemorySpace::staging) {}

void ExchangeBuffer::reserve(Buffer<char>& box, std::size_t bytes, MemorySpace space) {
  if (bytes <= box.bytes()) return;
  box = {};
  box = {*device_, static_cast<std::int64_t>(bytes + bytes / 8), space};
}

void ExchangeBuffer::carry(const Counts& sent, const Counts& received, std::size_t item_bytes) {
  const Counts out_starts = Ranks::starts_of(sent);
  const Counts in_starts = Ranks::starts_of(received);
  const int own = ranks_.rank;
  const auto copy_others = [&](const Buffer<char>& to, const Buffer<char>& from,
                               const Counts& starts) {
    const std::size_t after = starts[own + 1] * item_bytes;
    device_->copy(to.data(), from.data(), starts[own] * item_bytes);
    device_->copy(to.data() + after, from.data() + after, starts.back() * item_bytes - after);
  };

  reserve(in_, in_starts.back() * item_bytes);
  if (is_staged_) {
    reserve(staged_out_, out_starts.back() * item_bytes, MemorySpace::staging);
    reserve(staged_in_, in_starts.back() * item_bytes, MemorySpace::staging);
  }
  time_exchange(*device_, stage_, [&] {
    if (is_staged_) {
      copy_others(staged_out_, out_, out_starts);
      device_->synchronize();
      ranks_.exchange(staged_out_.data(), sent, staged_in_.data(), received, item_bytes);
      copy_others(in_, staged_in_, in_starts);
    } else {
      ranks_.exchange(out_.data(), sent, in_.data(), received, item_bytes);
    }
    device_->copy(in_.data() + in_starts[own] * item_bytes,
                  out_.data() + out_starts[own] * item_bytes, sent[own] * item_bytes);
    device_->synchronize();
    return (out_starts.back() - sent[own]) * item_bytes;
  });
}

}  // namespace gpusim
