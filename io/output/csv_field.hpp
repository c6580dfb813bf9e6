#pragma once

#include <string>
#include <string_view>

#include "io/text/words.hpp"

namespace gpusim {

/// On one line, and quoted if need be.
inline std::string csv_field(std::string_view cell) {
  std::string text = one_line(cell);
  // A spreadsheet would take such text for a formula.
  if (text.find_first_of("=+-@") == 0 && !parse_number(text)) text.insert(0, 1, '\'');
  if (text.find_first_of(",\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace gpusim
