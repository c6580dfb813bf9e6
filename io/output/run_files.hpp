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
  void remove_when_finished(const FileSeries& file) { spent_.push_back(folder_ / file.name()); }
  [[nodiscard]] const std::vector<std::filesystem::path>& spent() const { return spent_; }

 private:
  struct Unsynced {
    FileSeries series;
    std::int64_t first, last;
  };

  std::filesystem::path folder_;
  std::vector<std::filesystem::path> spent_;
  std::map<std::string, Unsynced> unsynced_;  ///< By the name of the series' first file.
};

}  // namespace gpusim
