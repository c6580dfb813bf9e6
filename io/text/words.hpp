#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim {

std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

/// The number that the whole of `text` spells, if it does.
std::optional<double> parse_number(std::string_view text);

/// With TOML's escapes for control characters, so that it stays on one line.
std::string one_line(std::string_view text);

/// A TOML string.
std::string in_quotes(std::string_view text);

/// The letters and digits of a name, in lower case: "Pos_X" gives "posx".
std::string plain_name(std::string_view name);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);

/// Whether a word is digits and nothing else.
bool is_whole_number(std::string_view word);

/// "a, b, c", cut short with "..." where there are many.
std::string listed(const std::vector<std::string>& words);

void replace_all(std::string& text, std::string_view old, std::string_view with);

/// With typographic spaces, minus signs, superscripts and the sign of the Sun spelled in ASCII.
std::string plain_signs(std::string text);

/// The candidate that takes the fewest edits to reach from `word`, whatever the letter case.
const std::string& nearest_word(std::string_view word, const std::vector<std::string>& candidates);

/// The same for "table.key" names. It also finds a key that was put in the wrong table.
const std::string& nearest_key(std::string_view key, const std::vector<std::string>& candidates);

}  // namespace gpusim
