#include "io/text/encoding.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include <iconv.h>

namespace gpusim {
namespace {

/// `undecoded` replaces each code unit, of `unit_bytes`, that iconv rejects.
std::string recoded(std::string_view bytes, const char* from, const char* to,
                    std::size_t unit_bytes, std::string_view undecoded) {
  std::string text(3 * bytes.size(), '\0');  // No character, nor `undecoded`, grows more.
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw std::system_error(errno, std::generic_category(), std::string("cannot decode ") + from);
  }
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t unread = bytes.size();
  while (unread > 0) {
    std::size_t unused = text.data() + text.size() - out;
    iconv(converter, &in, &unread, &out, &unused);
    const std::size_t rejected = std::min(unread, unit_bytes);
    if (rejected > 0) out += undecoded.copy(out, undecoded.size());
    in += rejected;
    unread -= rejected;
  }
  iconv_close(converter);
  text.resize(out - text.data());
  return text;
}

}  // namespace

bool has_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::string decode_text(std::string_view bytes, std::string_view undecoded) {
  if (has_utf16_mark(bytes)) return recoded(bytes, "UTF-16", "UTF-8", 2, undecoded);
  return recoded(bytes.substr(bytes.starts_with("\uFEFF") ? 3 : 0), "UTF-8", "UTF-8", 1, undecoded);
}

bool is_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return true;
  // From UTF-8 to itself, glibc would pass numbers beyond U+10FFFF.
  return recoded(recoded(bytes, "UTF-8", "UTF-16LE", 1, ""), "UTF-16LE", "UTF-8", 2, "") == bytes;
}

}  // namespace gpusim
