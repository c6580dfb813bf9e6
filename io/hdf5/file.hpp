#pragma once

#include <filesystem>

#include "io/hdf5/group.hpp"

namespace gpusim::hdf5 {

/// A file, which also serves as its root group. No lock is taken. Groups and datasets keep their
/// file open, so for reading they may outlive this object.
class File : public Group {
 public:
  static File open(const std::filesystem::path& file);
  /// Replaces any file of that name.
  static File create(const std::filesystem::path& file);

  /// Whether `file` bears HDF5's signature, at its start or after a user block.
  static bool has_signature(const std::filesystem::path& file);

  /// Hands all that is buffered to the operating system, closes, and throws if either fails.
  /// Close or destroy the file's groups and datasets first.
  void close();

 private:
  File(Handle handle, const std::filesystem::path& file) : Group(std::move(handle), file, "/") {}
};

}  // namespace gpusim::hdf5
