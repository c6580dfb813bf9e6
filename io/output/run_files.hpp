#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "io/output/file_series.hpp"

namespace gpusim {

/// Names the files that a run writes, and knows which of them may not be on the disk yet.
class RunFiles {
 public:
  explicit RunFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Of a file that is about to be written. A series is written in the order of its numbers.
  std::filesystem::path to_write(const FileSeries& series, std::int64_t index = 0);

  /// Waits until those since the last call are on the disk. A piece is its own rank's to sync.
  void sync();

  /// A working file that a resume needs for as long as the run is not marked as finished.
  void remove_when_finished(const FileSeries& file) { spent_.push_back(file.name()); }
  [[nodiscard]] const std::vector<std::string>& spent() const { return spent_; }

  /// The files of the finished run that this one continues, with their sizes.
  void set_earlier(std::map<std::string, std::uintmax_t> sizes) { earlier_ = std::move(sizes); }

  /// Whether the file, or its first piece, is one of those and still there.
  [[nodiscard]] bool is_earlier(const FileSeries& series, std::int64_t index) const;

 private:
  struct Unsynced {
    FileSeries series;
    std::int64_t first, last;
  };

  std::filesystem::path folder_;
  std::vector<std::string> spent_;
  std::map<std::string, std::uintmax_t> earlier_;
  std::map<std::string, Unsynced> unsynced_;  ///< By the name of the series' first file.
};

}  // namespace gpusim
