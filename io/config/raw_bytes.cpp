#include "io/config/raw_bytes.hpp"

#include "io/text/text_encoding.hpp"

namespace gpusim::config {

// In UTF-8, those characters are EF 9E 80 to EF 9F BF.

std::string escape_raw_bytes(std::string_view bytes) {
  if (is_utf8(bytes) && restore_raw_bytes(bytes) == bytes) return std::string(bytes);
  std::string text;
  for (const char byte : bytes) {
    if ((byte & 0x80) == 0) {
      text += byte;
    } else {
      text += {'\xEF', (byte & 0x40) == 0 ? '\x9E' : '\x9F', static_cast<char>(byte & 0xBF)};
    }
  }
  return text;
}

std::string restore_raw_bytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const bool is_high = text.starts_with("\xEF\x9F");
    const bool is_escape = text.size() >= 3 && (is_high || text.starts_with("\xEF\x9E"));
    bytes += is_escape ? static_cast<char>(text[2] | (is_high ? 0x40 : 0)) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return bytes;
}

}  // namespace gpusim::config
