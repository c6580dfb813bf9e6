#include "kernels/backend/arena.hpp"

#include <algorithm>
#include <map>

#include "kernels/backend/buffer.hpp"

namespace gpusim {
namespace {

class Arena final : public Device {
 public:
  Arena(Device& device, char* memory, std::uint64_t bytes)
      : device_(&device), memory_(memory), taken_{{bytes, 0}} {}

  [[nodiscard]] DeviceKind kind() const override { return device_->kind(); }
  [[nodiscard]] std::string name() const override { return device_->name(); }
  [[nodiscard]] std::uint64_t cache_bytes() const override { return device_->cache_bytes(); }

  [[nodiscard]] std::uint64_t free_bytes() const override {
    std::uint64_t largest = 0;
    std::uint64_t gap = 0;
    for (const auto& [start, bytes] : taken_) {
      largest = std::max(largest, start - gap);
      gap = start + bytes;
    }
    return largest;
  }

  /// In the first gap that holds it.
  void* allocate(std::size_t wanted, MemorySpace space) override {
    const std::uint64_t rounded = (wanted + kAlignment - 1) / kAlignment * kAlignment;
    std::uint64_t gap = 0;
    for (const auto& [start, bytes] : taken_) {
      if (space == MemorySpace::device && start - gap >= rounded) {
        taken_[gap] = rounded;
        return memory_ + gap;
      }
      gap = start + bytes;
    }
    // A GPU also reaches staging memory. That is slow, but a run does not end for one large group.
    if (wanted + kReserve > device_->free_bytes()) space = MemorySpace::staging;
    Buffer<char> buffer(*device_, static_cast<std::int64_t>(wanted), space);
    char* memory = buffer.data();
    outside_[memory] = std::move(buffer);
    return memory;
  }

  /// It need not wait, since whatever uses the gap next is later in the device's queue.
  void release(void* memory, MemorySpace /*space*/) noexcept override {
    if (outside_.erase(memory) == 0) taken_.erase(static_cast<char*>(memory) - memory_);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    device_->copy(to, from, bytes);
  }
  void clear(void* memory, std::size_t bytes) override { device_->clear(memory, bytes); }
  void synchronize() override { device_->synchronize(); }
  std::unique_ptr<Event> make_event() override { return device_->make_event(); }

 private:
  static constexpr std::uint64_t kAlignment = 256;
  static constexpr std::uint64_t kReserve = std::uint64_t{256} << 20U;  ///< For the driver.

  Device* device_;
  char* memory_;
  std::map<std::uint64_t, std::uint64_t> taken_;  ///< Sizes by offset. The last marks the end.
  std::map<void*, Buffer<char>> outside_;
};

}  // namespace

std::unique_ptr<Device> open_arena(Device& device, char* memory, std::uint64_t bytes) {
  return std::make_unique<Arena>(device, memory, bytes);
}

}  // namespace gpusim
