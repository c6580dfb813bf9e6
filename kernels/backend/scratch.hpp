#pragma once

#include <cstdint>

namespace gpusim {

/// Cuts arrays out of device memory that the spectrum, the halos and the pictures use in turn.
/// Without memory it only counts, and every array is null.
class Scratch {
 public:
  explicit Scratch(char* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* take(std::int64_t count) {
    char* start = memory_ == nullptr ? nullptr : memory_ + bytes_;
    bytes_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    return reinterpret_cast<T*>(start);
  }

  /// What Arrays(scratch, arguments...) takes.
  template <class Arrays, class... Arguments>
  static std::uint64_t bytes_for(const Arguments&... arguments) {
    Scratch counter;
    [[maybe_unused]] const Arrays arrays(counter, arguments...);
    return counter.bytes();
  }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  static constexpr std::uint64_t kAlignment = 256;

  char* memory_;
  std::uint64_t bytes_ = 0;
};

}  // namespace gpusim
