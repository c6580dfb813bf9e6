#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace gpusim {

enum class DeviceKind { cpu, gpu };

constexpr const char* kind_name(DeviceKind kind) { return kind == DeviceKind::gpu ? "gpu" : "cpu"; }

/// A point in the device's queue of work.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record() = 0;
  virtual void wait() const = 0;
  [[nodiscard]] virtual bool reached() const = 0;
  /// Both events must have been reached.
  [[nodiscard]] virtual double ms_since(const Event& earlier) const = 0;
};

enum class MemorySpace {
  device,
  staging  ///< Host memory that copies reach without stalling: pinned, where there is a GPU.
};

/// An exchange with other ranks, for which the host waited in the course of a stage.
struct ExchangeNote {
  const char* stage;
  double ms;
  std::uint64_t bytes_sent;
};

/// Where the particles live. Work runs in the order it is given; on a GPU, calls return before it
/// has run.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual DeviceKind kind() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::uint64_t free_bytes() const = 0;
  [[nodiscard]] virtual std::uint64_t cache_bytes() const = 0;

  /// Aligned to 64 bytes at least. Use Buffer, which also keeps the account of bytes held.
  virtual void* allocate(std::size_t bytes, MemorySpace space) = 0;
  virtual void release(void* memory, MemorySpace space) noexcept = 0;

  /// Between any two of host, staging and device memory.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void clear(void* memory, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;

  /// Opens and closes a named range for profilers.
  virtual void push_range(const char* /*name*/) {}
  virtual void pop_range() {}

  void account(std::int64_t bytes_gained) {
    held_bytes_ += bytes_gained;
    if (held_bytes_ > peak_bytes_) peak_bytes_ = held_bytes_;
    if (bytes_gained > 0) ++allocations_;
  }
  [[nodiscard]] std::uint64_t held_bytes() const { return held_bytes_; }
  [[nodiscard]] std::uint64_t peak_bytes() const { return peak_bytes_; }
  [[nodiscard]] std::int64_t allocations() const { return allocations_; }

  void note_exchange(const ExchangeNote& note) { exchanges_.push_back(note); }
  std::vector<ExchangeNote> take_exchanges() { return std::exchange(exchanges_, {}); }

 private:
  std::vector<ExchangeNote> exchanges_;
  std::int64_t held_bytes_ = 0;
  std::int64_t peak_bytes_ = 0;
  std::int64_t allocations_ = 0;
};

/// Says why there is no GPU to run on.
class NoGpu : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::unique_ptr<Device> open_cpu();

/// A visible GPU, proven to run this build's code; `turn` goes round them. Throws NoGpu.
std::unique_ptr<Device> open_gpu(int turn = 0);

int cpu_threads();

}  // namespace gpusim
