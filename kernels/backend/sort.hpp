#pragma once

#include <cstdint>

#include "kernels/backend/buffer.hpp"

namespace gpusim {

/// A stable sort of up to `capacity` keys, fewer than 2^31, each with a value.
class KeySort {
 public:
  KeySort(Device& device, std::int64_t capacity);

  /// But for a work area of about 1 % on a GPU.
  static std::uint64_t bytes_for(std::int64_t capacity) { return 24 * capacity; }

  /// Fill these, sort, and ask for them again: sorting may move them.
  [[nodiscard]] std::uint64_t* keys() const { return keys_[0].data(); }
  [[nodiscard]] std::uint32_t* values() const { return values_[0].data(); }

  /// By the lowest `bits` of the keys, whose other bits must be zero.
  void operator()(std::int64_t count, int bits = 64);

 private:
  void sort_digit_on_cpu(std::int64_t count, int shift);
  void swap_buffers();

  Device* device_;
  Buffer<std::uint64_t> keys_[2];
  Buffer<std::uint32_t> values_[2];
  Buffer<char> work_;
};

}  // namespace gpusim
