#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <string_view>

namespace gpusim {

/// Streams a text line by line, with any line ending, as decode_text gives it. Throws InputError.
class LineReader {
 public:
  /// Messages call the text `name`.
  LineReader(std::istream& stream, std::string name);

  void rewind();
  /// The line is valid until the next call.
  std::optional<std::string_view> next();
  /// Of the latest line, from 1.
  [[nodiscard]] std::int64_t number() const { return number_; }
  [[nodiscard]] bool is_ascii() const { return is_ascii_; }

 private:
  bool read_more();

  std::istream& stream_;
  std::string name_;
  std::string buffer_;
  std::size_t position_ = 0;  ///< Of the next line in the buffer.
  std::string decoded_;
  std::int64_t number_ = 0;
  bool is_ascii_ = true;
};

/// Whether a file that begins with these bytes is text.
bool looks_like_text(std::string_view start);

}  // namespace gpusim
