#include "io/input/text/line_reader.hpp"

#include <algorithm>
#include <utility>

#include "io/input/fault.hpp"
#include "io/text/text_table.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

constexpr std::size_t longest_line = 1 << 20;

bool is_utf16(std::string_view start) {
  return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
}

bool is_plain(char letter) { return (letter >= ' ' && letter < 0x7F) || letter == '\t'; }

}  // namespace

bool looks_like_text(std::string_view start) {
  return is_utf16(start) || std::ranges::none_of(start, [](unsigned char byte) {
           return byte < '\t' || (byte > '\r' && byte < ' ' && byte != 0x1A);
         });
}

LineReader::LineReader(const std::filesystem::path& file) : file_(file), size_(file_.size()) {
  read_more();
  if (!is_utf16(buffer_)) return;
  while (read_more()) continue;
  const std::vector<std::string> lines = plain_lines(buffer_);
  buffer_.clear();
  for (const std::string& line : lines) buffer_.append(line).push_back('\n');
}

bool LineReader::read_more() {
  const std::size_t bytes = std::min<std::uint64_t>(longest_line, size_ - offset_);
  if (bytes == 0) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  buffer_.resize(buffer_.size() + bytes);
  file_.read(offset_, bytes, &buffer_[buffer_.size() - bytes]);
  offset_ += bytes;
  return true;
}

std::optional<std::string_view> LineReader::next() {
  if (position_ == buffer_.size() && !read_more()) return std::nullopt;
  if (std::exchange(after_return_, false) && buffer_[position_] == '\n') {
    ++position_;
    return next();
  }
  ++number_;
  std::size_t length = 0;
  bool all_plain = true;
  for (; position_ + length < buffer_.size() || read_more(); ++length) {
    const char letter = buffer_[position_ + length];
    if (length > longest_line) {
      refuse("{}: line {} is longer than the limit of 1 MiB; each particle needs a line of its own",
             file_.name(), number_);
    }
    if (is_plain(letter)) continue;
    if (letter == '\n' || letter == '\r') break;
    if (letter == '\0') refuse("{}: line {} has a zero byte: it is no text", file_.name(), number_);
    all_plain = false;
  }
  const std::string_view line(&buffer_[position_], length);
  position_ += length;
  if (position_ < buffer_.size()) after_return_ = buffer_[position_++] == '\r';
  if (all_plain) return line;
  cleaned_ = plain_lines(plain_signs(std::string(line))).front();
  return cleaned_;
}

}  // namespace gpusim
