#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim::config {

std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

/// The number that the whole of `text` spells, if it does.
std::optional<double> parse_number(std::string_view text);

/// With TOML's escapes for control characters, so that it stays on one line.
std::string one_line(std::string_view text);

/// A TOML string.
std::string in_quotes(std::string_view text);

/// The candidate that takes the fewest edits to reach from `word`, whatever the letter case.
const std::string& nearest_word(std::string_view word, const std::vector<std::string>& candidates);

/// The same for "table.key" names. It also finds a key that was put in the wrong table.
const std::string& nearest_key(std::string_view key, const std::vector<std::string>& candidates);

}  // namespace gpusim::config
