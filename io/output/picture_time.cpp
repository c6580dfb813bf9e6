#include "io/output/picture_time.hpp"

#include <charconv>
#include <fstream>
#include <iterator>
#include <string>

namespace gpusim {

std::optional<double> time_of_picture(const std::filesystem::path& file) {
  // A chunk of a PNG is a big-endian length, a type, that many bytes, and a checksum.
  constexpr std::string_view kType = "tEXt", kEntry("tEXtTime\0", 9);
  std::ifstream stream(file, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(stream), {});
  const std::size_t entry = bytes.find(kEntry);
  if (entry == std::string::npos || entry == 0 || !bytes.ends_with("IEND\xae\x42\x60\x82"))
    return std::nullopt;
  const std::size_t length = kType.size() + static_cast<unsigned char>(bytes[entry - 1]);
  const std::string text = bytes.substr(entry + kEntry.size(), length - kEntry.size());
  double time = 0;
  const bool is_number =
      std::from_chars(text.data(), text.data() + text.size(), time).ec == std::errc();
  return is_number ? std::optional(time) : std::nullopt;
}

}  // namespace gpusim
