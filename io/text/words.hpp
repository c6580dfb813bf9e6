#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim {

/// The letters and digits of a name, in lower case: "Pos_X" gives "posx".
std::string plain_name(std::string_view name);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);

/// Whether a word is digits and nothing else.
bool is_whole_number(std::string_view word);

/// "a, b, c", cut short with "..." where there are many.
std::string listed(const std::vector<std::string>& words);

}  // namespace gpusim
