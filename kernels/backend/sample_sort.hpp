#pragma once

#include <cstdint>

#include "kernels/backend/scan.hpp"
#include "kernels/backend/sort.hpp"

namespace gpusim {

/// Sorts so few keys that each pass of a GPU's radix sort would only wait for its launch. A sorted
/// sample parts them into buckets, and each key is compared with the others in its own. Equal keys
/// end in no fixed order, and cost the square of their number.
class SampleSort {
 public:
  SampleSort(Device& device, std::int64_t capacity);

  /// Whether it is quicker than ArraySort.
  [[nodiscard]] bool suits(std::int64_t count) const;

  /// The result is where the keys were.
  void operator()(const SortArrays& arrays, std::int64_t count);

 private:
  Device* device_;
  KeySort samples_;
  Scan scan_;
  Buffer<std::uint32_t> ends_;  ///< Of the buckets.
};

}  // namespace gpusim
