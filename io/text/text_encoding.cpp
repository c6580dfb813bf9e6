#include "io/text/text_encoding.hpp"

#include <bit>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <system_error>

#include <iconv.h>

namespace gpusim {
namespace {

/// `growth` is the most characters of the result that one byte can become.
template <class Text>
std::optional<Text> converted(std::string_view bytes, const char* from, const char* to,
                              std::size_t growth) {
  Text text(growth * bytes.size(), 0);
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw std::system_error(errno, std::generic_category(), std::string("cannot decode ") + from);
  }
  char* in = const_cast<char*>(bytes.data());
  char* out = reinterpret_cast<char*>(text.data());
  std::size_t unread = bytes.size();
  std::size_t unused = text.size() * sizeof(text[0]);
  iconv(converter, &in, &unread, &out, &unused);
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  text.resize(text.size() - unused / sizeof(text[0]));
  return text;
}

template <class Text>
Text decoded(std::string_view bytes, const char* to, std::size_t growth) {
  const char* from = "UTF-8";
  std::string_view units = bytes;
  if (bytes.size() >= 2) {
    const bool is_big = bytes.starts_with("\xFE\xFF") || bytes[0] == '\0';
    if (is_big || bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') {
      from = is_big ? "UTF-16BE" : "UTF-16LE";
      units.remove_suffix(bytes.size() % 2);
    }
  }
  if (auto text = converted<Text>(units, from, to, growth)) return *std::move(text);
  return converted<Text>(bytes, "ISO-8859-1", to, growth).value();
}

}  // namespace

std::string as_utf8(std::string_view bytes) { return decoded<std::string>(bytes, "UTF-8", 2); }

std::u32string code_points(std::string_view bytes) {
  const char* const native = std::endian::native == std::endian::big ? "UTF-32BE" : "UTF-32LE";
  return decoded<std::u32string>(bytes, native, 1);
}

}  // namespace gpusim
