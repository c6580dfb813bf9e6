#include "kernels/backend/counting_device.hpp"

namespace gpusim {
namespace {

class CountingDevice final : public Device {
 public:
  [[nodiscard]] DeviceKind kind() const override { return DeviceKind::cpu; }
  [[nodiscard]] std::string name() const override { return "counting"; }
  [[nodiscard]] std::uint64_t free_bytes() const override { return 0; }
  [[nodiscard]] std::uint64_t cache_bytes() const override { return 0; }

  /// No process maps this address, so a stray access faults at once.
  void* allocate(std::size_t /*bytes*/, MemorySpace /*space*/) override {
    return reinterpret_cast<void*>(std::uintptr_t{1} << 62U);
  }
  void release(void* /*memory*/, MemorySpace /*space*/) noexcept override {}

  void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {}
  void clear(void* /*memory*/, std::size_t /*bytes*/) override {}
  void synchronize() override {}
  std::unique_ptr<Event> make_event() override { return nullptr; }
};

}  // namespace

std::unique_ptr<Device> open_counting_device() { return std::make_unique<CountingDevice>(); }

}  // namespace gpusim
