#include "io/text/line_reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/text/encoding.hpp"

namespace gpusim {
namespace {

constexpr std::size_t kLongestLine = 1 << 20;
constexpr char kEndOfDosFile = 0x1A;

}  // namespace

bool looks_like_text(std::string_view start) {
  return has_utf16_mark(start) || std::ranges::none_of(start, [](unsigned char byte) {
           return byte < '\t' || (byte > '\r' && byte < ' ' && byte != kEndOfDosFile);
         });
}

LineReader::LineReader(std::istream& stream, std::string name)
    : stream_(stream), name_(std::move(name)) {
  rewind();
}

void LineReader::rewind() {
  buffer_.clear();
  position_ = 0;
  number_ = 0;
  stream_.clear();
  if (!stream_.seekg(0)) throw InputError(name_ + ": cannot open the file");
  if (!read_more() || !has_utf16_mark(buffer_)) return;
  while (read_more()) continue;
  buffer_ = decode_text(buffer_);
}

bool LineReader::read_more() {
  if (stream_.eof()) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + kLongestLine);
  if (stream_.read(&buffer_[kept], kLongestLine).bad()) {
    throw InputError(name_ + ": cannot read the file");
  }
  buffer_.resize(kept + stream_.gcount());
  return buffer_.size() > kept;
}

std::optional<std::string_view> LineReader::next() {
  // The buffer then holds the whole line, and its ending.
  while (buffer_.size() - position_ < kLongestLine + 2 && read_more()) continue;
  if (position_ == buffer_.size()) return std::nullopt;
  ++number_;
  unsigned char bits = 0;
  const char* const begin = &buffer_[position_];
  const char* end = begin;
  for (; *end != '\n' && *end != '\r' && *end != '\0'; ++end) bits |= *end;
  is_ascii_ = bits < 0x80;
  std::string_view line(begin, end);
  position_ += line.size();
  if (line.size() > kLongestLine) {
    throw InputError(fmt::format(
        "{}: line {} is longer than the limit of 1 MiB; each row needs a line of its own", name_,
        number_));
  }
  if (position_ < buffer_.size()) {
    if (*end == '\0') {
      throw InputError(fmt::format("{}: line {} has a zero byte: {}", name_, number_, kNotUnicode));
    }
    position_ += end[0] == '\r' && end[1] == '\n' ? 2 : 1;
  }
  if (line.ends_with(kEndOfDosFile)) line.remove_suffix(1);
  if (is_ascii_) return line;
  return decoded_ = decode_text(line);
}

}  // namespace gpusim
