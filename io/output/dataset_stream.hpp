#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <span>

#include "io/hdf5/deflated.hpp"
#include "io/hdf5/group.hpp"

namespace gpusim {

/// Writes rows of datasets in pieces. A piece goes to the file on another thread while the next
/// one is filled. HDF5 must not be called elsewhere until finish() returns or this is destroyed.
class DatasetStream {
 public:
  /// That of all its datasets. Deflated pieces are not overlapped: all threads compress each.
  explicit DatasetStream(hdf5::Storage storage = hdf5::Storage::contiguous) : storage_(storage) {}

  /// Writes `rows` rows of `width` values each. `fill(done, values)` supplies the values of the
  /// rows that follow the first `done`. The last piece may still be on its way on return.
  template <typename T, typename Fill>
  void write(const hdf5::Dataset& dataset, std::int64_t first_row, std::int64_t rows,
             std::int64_t width, const Fill& fill) {
    const bool deflates = storage_ == hdf5::Storage::deflated;
    const auto piece_rows = std::max<std::int64_t>(
        1, deflates && width <= 3 ? 64 * hdf5::kDeflatedRows : piece_bytes / (width * sizeof(T)));
    for (std::int64_t done = 0; done < rows; done += piece_rows) {
      const std::int64_t count = std::min(piece_rows, rows - done);
      T* const values = static_cast<T*>(free_buffer(count * width * sizeof(T)));
      fill(done, std::span<T>(values, count * width));
      if (deflates) {
        hdf5::write_deflated_rows(dataset, first_row + done, count, values);
        continue;
      }
      finish();
      pending_ = std::async(std::launch::async, [&dataset, row = first_row + done, count, values] {
        dataset.write_rows(row, count, values);
      });
    }
  }

  /// Waits for the piece on its way, and throws if it could not be written.
  void finish() {
    if (pending_.valid()) pending_.get();
  }

 private:
  static constexpr std::size_t piece_bytes = std::size_t{8} << 20;

  struct Buffer {
    std::unique_ptr<std::byte[]> bytes;
    std::size_t size = 0;
  };

  /// The buffer that the piece on its way does not use.
  void* free_buffer(std::size_t size) {
    std::swap(buffers_[0], buffers_[1]);
    if (buffers_[0].size < size) {
      buffers_[0] = {std::make_unique_for_overwrite<std::byte[]>(size), size};
    }
    return buffers_[0].bytes.get();
  }

  hdf5::Storage storage_;
  std::array<Buffer, 2> buffers_;
  std::future<void> pending_;  ///< Last, so that it is awaited before the buffers go.
};

}  // namespace gpusim
