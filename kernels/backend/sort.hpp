#pragma once

#include <cstdint>
#include <stdexcept>

#include "kernels/backend/buffer.hpp"

namespace gpusim {

/// Sorts and scans count in signed 32 bits.
inline constexpr std::int64_t kMostSortable = (std::int64_t{1} << 31U) - 4096;

/// For counts that depend on where the particles are.
inline void require_sortable(std::int64_t count) {
  if (count > kMostSortable) {
    throw std::runtime_error("a rank has 2^31 particles or more to sort: use more ranks");
  }
}

/// Keys with their values, and a spare array for each. Sorting may swap each with its spare.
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
  void operator()(SortArrays& arrays, std::int64_t count, int bits) const {
    (*this)(arrays, count, 0, bits);
  }

  /// Likewise, where those below `first_bit` are zero too.
  void operator()(SortArrays& arrays, std::int64_t count, int first_bit, int bits) const;

 private:
  Device* device_;
  Buffer<char> work_;
};

/// The same, with arrays of its own.
class KeySort {
 public:
  KeySort(Device& device, std::int64_t capacity);

  /// Fill these, sort, and ask for them again: sorting may move them.
  [[nodiscard]] std::uint64_t* keys() const { return arrays_.keys; }
  [[nodiscard]] std::uint32_t* values() const { return arrays_.values; }
  [[nodiscard]] const SortArrays& arrays() const { return arrays_; }

  void operator()(std::int64_t count, int bits = 64) { sort_(arrays_, count, bits); }

 private:
  Buffer<std::uint64_t> keys_[2];
  Buffer<std::uint32_t> values_[2];
  SortArrays arrays_;
  ArraySort sort_;
};

}  // namespace gpusim
