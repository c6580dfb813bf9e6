#pragma once

#include <string>
#include <string_view>

namespace gpusim {

/// A whole text in UTF-16, in UTF-8, or else in Latin-1. A byte-order mark is kept.
std::string as_utf8(std::string_view bytes);

/// Of the same kinds of text.
std::u32string code_points(std::string_view bytes);

}  // namespace gpusim
