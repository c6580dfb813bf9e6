#pragma once

#include <cstdint>
#include <iostream>
#include <memory>
#include <span>

#include "io/output/run_files.hpp"

namespace gpusim {

/// Records that a run appends and later reads back. Unlike an HDF5 file, it is sound wherever a
/// kill cuts it off, so a resume can go on from any earlier size. Without files, it lies in memory.
class Spool {
 public:
  /// It keeps the first `size` bytes of the file, and throws if there are fewer.
  Spool(RunFiles* files, const FileSeries& name, std::uint64_t size);

  /// Throws InputError unless `file` has `size` bytes to go on from.
  static void require(const std::filesystem::path& file, std::uint64_t size);

  template <class T>
  void append(std::span<const T> records) {
    write(records.data(), records.size_bytes());
  }

  template <class T>
  void read(std::uint64_t first, std::span<T> records) {
    read_bytes(first * sizeof(T), records.data(), records.size_bytes());
  }

  /// Has it put on the disk before the next checkpoint.
  void mark_for_sync();

 private:
  void write(const void* bytes, std::size_t count);
  void read_bytes(std::uint64_t first, void* bytes, std::size_t count);
  void require_good(const char* action) const;

  RunFiles* files_;
  FileSeries name_;
  std::unique_ptr<std::iostream> stream_;
  std::uint64_t size_;
};

}  // namespace gpusim
