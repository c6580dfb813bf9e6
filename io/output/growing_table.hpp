#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "io/log.hpp"
#include "io/output/run_files.hpp"
#include "io/output/universe_record.hpp"

namespace gpusim {

/// A CSV file to which a run appends, so that the lines before cost it neither memory nor time.
class GrowingTable {
 public:
  /// `record` ends every line, unless the file was begun without it.
  GrowingTable(const FileSeries& file, std::string_view heading, RecordColumns record = {})
      : file_(file), heading_(heading), record_(std::move(record)) {}

  void append(std::string_view line) { unwritten_ += line; }
  [[nodiscard]] bool is_buffer_full() const { return unwritten_.size() > 1 << 16; }

  /// Throws if it cannot write. It warns where earlier lines have been taken from the file.
  void flush(RunFiles& files, const Log& log);

  /// The file's size at the last flush. A resumed run goes on from there, and drops any rest.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  void go_on_from(std::uint64_t size) { size_ = size; }

 private:
  FileSeries file_;
  std::string_view heading_;
  RecordColumns record_;
  std::string unwritten_;
  std::uint64_t size_ = 0;
};

}  // namespace gpusim
