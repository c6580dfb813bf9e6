#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/backend/device.hpp"
#include "kernels/backend/host_memory.hpp"

namespace gpusim {
namespace {

class CpuEvent final : public Event {
 public:
  void record() override { time_ = std::chrono::steady_clock::now(); }
  void wait() const override {}
  [[nodiscard]] bool reached() const override { return true; }
  [[nodiscard]] double ms_since(const Event& earlier) const override {
    const auto elapsed = time_ - static_cast<const CpuEvent&>(earlier).time_;
    return std::chrono::duration<double, std::milli>(elapsed).count();
  }

 private:
  std::chrono::steady_clock::time_point time_;
};

/// Calls work(offset, bytes) on pieces of a range, in parallel where there are several.
template <class Work>
void in_pieces(std::size_t bytes, Work work) {
  constexpr std::size_t kPiece = std::size_t{1} << 20U;
#pragma omp parallel for schedule(static) if (bytes > kPiece)
  for (std::size_t offset = 0; offset < bytes; offset += kPiece) {
    work(offset, std::min(kPiece, bytes - offset));
  }
}

class CpuDevice final : public Device {
 public:
  [[nodiscard]] DeviceKind kind() const override { return DeviceKind::cpu; }

  [[nodiscard]] std::string name() const override {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
      const std::size_t colon = line.find(": ");
      if (line.starts_with("model name") && colon != std::string::npos) {
        return line.substr(colon + 2);
      }
    }
    return "CPU";
  }

  [[nodiscard]] std::uint64_t free_bytes() const override { return free_host_bytes(); }

  [[nodiscard]] std::uint64_t cache_bytes() const override {
    // A virtual machine reports the whole socket's cache, of which a core reaches a small part.
    return std::clamp(sysconf(_SC_LEVEL3_CACHE_SIZE), 8L << 20U, 64L << 20U);
  }

  void* allocate(std::size_t bytes, MemorySpace /*space*/) override {
    constexpr std::size_t kHugePage = std::size_t{2} << 20U;
    const bool huge = bytes >= kHugePage;
    void* memory = nullptr;
    if (posix_memalign(&memory, huge ? kHugePage : 64, bytes) != 0) {
      throw std::runtime_error("out of memory: " + std::to_string(bytes) + " more bytes needed");
    }
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint.
    return memory;
  }

  void release(void* memory, MemorySpace /*space*/) noexcept override { std::free(memory); }

  void copy(void* to, const void* from, std::size_t bytes) override {
    in_pieces(bytes, [&](std::size_t offset, std::size_t size) {
      std::memcpy(static_cast<char*>(to) + offset, static_cast<const char*>(from) + offset, size);
    });
  }

  void clear(void* memory, std::size_t bytes) override {
    in_pieces(bytes, [&](std::size_t offset, std::size_t size) {
      std::memset(static_cast<char*>(memory) + offset, 0, size);
    });
  }

  void synchronize() override {}
  std::unique_ptr<Event> make_event() override { return std::make_unique<CpuEvent>(); }
};

}  // namespace

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

int cpu_threads() { return omp_get_max_threads(); }

}  // namespace gpusim
