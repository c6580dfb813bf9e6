#pragma once

#include <filesystem>
#include <string_view>

namespace gpusim {

/// A temporary name beside `file`. What is written there takes the place of `file` on commit(),
/// and is removed otherwise.
class PartialFile {
 public:
  static constexpr std::string_view suffix = ".partial";

  /// Throws if `file` exists and is no regular file, since a rename would replace a device.
  explicit PartialFile(std::filesystem::path file);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  [[nodiscard]] const std::filesystem::path& path() const { return partial_; }
  void commit() const;

 private:
  std::filesystem::path file_;
  std::filesystem::path partial_;
};

/// Waits until a file, or the names in a folder, are on the disk.
void sync_to_disk(const std::filesystem::path& path);

/// Writes under a temporary name and renames, so that `file` is whole or as it was before.
void write_text_file(const std::filesystem::path& file, std::string_view text);

}  // namespace gpusim
