#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "io/hdf5/object.hpp"

namespace gpusim::hdf5 {

/// One extent or index for each dimension, slowest first.
using Shape = std::vector<hsize_t>;

class Dataset : public Object {
 public:
  using Object::Object;

  [[nodiscard]] Shape shape() const;
  /// Empty unless the dataset is stored in chunks.
  [[nodiscard]] Shape chunk_shape() const;
  /// The type of an element in the file.
  [[nodiscard]] Handle type() const;

  /// Moves the block of `extent` that begins at `start`. In memory the block is packed.
  void read_block(const Shape& start, const Shape& extent, hid_t memory_type, void* values) const;
  void write_block(const Shape& start, const Shape& extent, hid_t memory_type,
                   const void* values) const;

  /// Moves `rows` whole rows (indices of the first dimension) from `first` on.
  template <typename T>
  void read_rows(hsize_t first, hsize_t rows, T* values) const {
    const auto [start, extent] = block_of_rows(first, rows);
    read_block(start, extent, native_type<T>(), values);
  }
  template <typename T>
  void write_rows(hsize_t first, hsize_t rows, const T* values) const {
    const auto [start, extent] = block_of_rows(first, rows);
    write_block(start, extent, native_type<T>(), values);
  }

  /// The whole dataset, flattened. For small ones.
  template <typename T>
  [[nodiscard]] std::vector<T> read_all() const {
    const Shape extent = shape();
    std::vector<T> values(
        std::accumulate(extent.begin(), extent.end(), hsize_t{1}, std::multiplies<>()));
    read_block(Shape(extent.size()), extent, native_type<T>(), values.data());
    return values;
  }

  /// The whole of a small dataset of strings; empty if it holds none.
  [[nodiscard]] std::vector<std::string> read_all_texts() const;

 private:
  [[nodiscard]] std::pair<Shape, Shape> block_of_rows(hsize_t first, hsize_t rows) const;
};

}  // namespace gpusim::hdf5
