#pragma once

#include <cstdint>

#include "kernels/backend/buffer.hpp"

namespace gpusim {

/// Keys with their values, and as much room again. Sorting may swap each with its spare.
struct SortArrays {
  std::uint64_t* keys;
  std::uint32_t* values;
  std::uint64_t* spare_keys;
  std::uint32_t* spare_values;
};

/// A stable sort of up to `capacity` keys, fewer than 2^31, in the caller's arrays.
class ArraySort {
 public:
  /// On a GPU it holds a work area of about 1 % of the arrays.
  ArraySort(Device& device, std::int64_t capacity);

  /// By the lowest `bits` of the keys, whose other bits must be zero.
  void operator()(SortArrays& arrays, std::int64_t count, int bits) const;

 private:
  Device* device_;
  Buffer<char> work_;
};

/// The same, with arrays of its own.
class KeySort {
 public:
  KeySort(Device& device, std::int64_t capacity);

  /// But for a work area of about 1 % on a GPU.
  static std::uint64_t bytes_for(std::int64_t capacity) { return 24 * capacity; }

  /// Fill these, sort, and ask for them again: sorting may move them.
  [[nodiscard]] std::uint64_t* keys() const { return arrays_.keys; }
  [[nodiscard]] std::uint32_t* values() const { return arrays_.values; }

  void operator()(std::int64_t count, int bits = 64) { sort_(arrays_, count, bits); }

 private:
  Buffer<std::uint64_t> keys_[2];
  Buffer<std::uint32_t> values_[2];
  SortArrays arrays_;
  ArraySort sort_;
};

}  // namespace gpusim
