#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "io/log.hpp"

namespace gpusim {

/// What the user must be told of a reading, held back until it has succeeded. Each line is kept
/// once.
struct Remarks {
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  /// Why a particle file may be misread. Each refuses a new run, and names the key that settles it.
  std::vector<std::string> doubts{};

  template <typename... Args>
  void note(fmt::format_string<Args...> line, Args&&... args) {
    add(notes, fmt::format(line, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void warn(fmt::format_string<Args...> line, Args&&... args) {
    add(warnings, fmt::format(line, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void doubt(fmt::format_string<Args...> line, Args&&... args) {
    add(doubts, fmt::format(line, std::forward<Args>(args)...));
  }

  void print(const Log& log) const {
    for (const std::string& line : notes) log.note("  " + line);
    for (const std::string& line : warnings) log.warn(line);
  }

 private:
  static void add(std::vector<std::string>& lines, std::string line) {
    if (std::find(lines.begin(), lines.end(), line) == lines.end()) {
      lines.push_back(std::move(line));
    }
  }
};

}  // namespace gpusim
