#pragma once

#include <string>
#include <string_view>

namespace gpusim {

/// U+FFFD, which stands for bytes that do not decode.
inline constexpr std::string_view kUndecoded = "\uFFFD";

/// Why a text with kUndecoded outside its comments is refused.
inline constexpr std::string_view kNotUnicode =
    "it is not UTF-8, nor UTF-16 with a byte-order mark; save the file as UTF-8";

bool has_utf16_mark(std::string_view bytes);

/// The text in UTF-8, without its byte-order mark. It is UTF-8 unless the mark says UTF-16.
std::string decode_text(std::string_view bytes, std::string_view undecoded = kUndecoded);

bool is_utf8(std::string_view bytes);

}  // namespace gpusim
