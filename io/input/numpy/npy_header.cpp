#include "io/input/numpy/npy_header.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <span>

#include "io/input/fault.hpp"

namespace gpusim {
namespace {

constexpr std::uint64_t longest_header = 1 << 20;
constexpr int deepest_nesting = 32;

/// The header is a Python dictionary, as in
/// {'descr': [('pos', '<f8', (3,)), ('id', '<i8')], 'fortran_order': False, 'shape': (96,), }
class HeaderParser {
 public:
  HeaderParser(std::string_view text, const std::string& where) : rest_(text), where_(where) {}

  NpyHeader parse() {
    bool has_shape = false;
    expect("{");
    while (!take("}")) {
      const std::string key = text();
      expect(":");
      if (key == "descr" && header_.members.empty()) {
        add_type("", 0);
      } else if (key == "shape") {
        header_.shape = shape();
        has_shape = true;
      } else if (key == "fortran_order") {
        header_.fortran_order = take("True");
        if (!header_.fortran_order) expect("False");
      } else {
        fail();
      }
      take(",");
    }
    if (!has_shape) fail();
    return header_;
  }

  [[nodiscard]] std::uint64_t product(std::uint64_t a, std::uint64_t b) const {
    if (b != 0 && a > (std::uint64_t{1} << 60) / b) fail();
    return a * b;
  }

 private:
  [[noreturn]] void fail() const {
    refuse("{}: the header of this NumPy array is damaged", where_);
  }

  bool take(std::string_view token) {
    while (rest_.starts_with(' ') || rest_.starts_with('\n')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail();
  }

  std::string text() {
    take("u");  // Python 2 marks Unicode.
    const char quote = take("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::size_t end = rest_.find(quote);
    if (end == rest_.npos) fail();
    std::string value(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return value;
  }

  std::vector<std::uint64_t> shape() {
    std::vector<std::uint64_t> extents;
    expect("(");
    while (!take(")")) {
      const auto [stop, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), extents.emplace_back());
      if (error != std::errc()) fail();
      rest_.remove_prefix(stop - rest_.data());
      take("L");
      take(",");
    }
    return extents;
  }

  void add_type(const std::string& name, int depth) {
    if (!take("[")) return add_simple_type(name, text());
    if (depth > deepest_nesting) {
      refuse("{}: the members pass the limit of {} levels of nesting", where_, deepest_nesting);
    }
    while (!take("]")) {
      add_member(name, depth);
      take(",");
    }
  }

  /// (name, type) or (name, type, shape), where the name may be (title, name).
  void add_member(const std::string& outer, int depth) {
    constexpr std::size_t longest_name = 1000;
    expect("(");
    const bool has_title = take("(");
    if (has_title) {
      text();
      expect(",");
    }
    const std::string name = (outer.empty() ? "" : outer + '/') + text();
    if (name.size() > longest_name) fail();
    if (has_title) expect(")");
    expect(",");
    const std::size_t first = header_.members.size();
    const std::uint64_t offset = header_.element_bytes;
    add_type(name, depth + 1);
    std::uint64_t length = 1;
    if (take(",")) {
      for (const std::uint64_t extent : shape()) length = product(length, extent);
    }
    expect(")");
    header_.element_bytes = product(offset + product(header_.element_bytes - offset, length), 1);
    if (length == 1) return;
    for (std::size_t i = first; i < header_.members.size(); ++i) {
      NpyMember& member = header_.members[i];
      member.length = product(member.length, length);
      if (member.name != name) member.type.reset();  // An array of records is no column.
    }
  }

  /// As '<f8': the byte order, the kind, and the size.
  void add_simple_type(const std::string& name, const std::string& dtype) {
    if (dtype.size() < 2) fail();
    const char kind = dtype[1];
    has_pickles_ = has_pickles_ || kind == 'O';
    std::uint64_t bytes = 0;
    std::from_chars(dtype.data() + 2, dtype.data() + dtype.size(), bytes);
    NpyMember member{name, dtype, std::nullopt,
                     dtype[0] == (std::endian::native == std::endian::little ? '>' : '<'),
                     header_.element_bytes};
    const bool is_number = kind == 'i' || kind == 'u' || (kind == 'f' && bytes > 1);
    if (is_number && std::has_single_bit(bytes) && bytes <= 8) {
      member.type = {kind == 'f'   ? NumberKind::floating
                     : kind == 'i' ? NumberKind::signed_integer
                                   : NumberKind::unsigned_integer,
                     static_cast<int>(bytes)};
    }
    header_.element_bytes = product(header_.element_bytes + product(bytes, kind == 'U' ? 4 : 1), 1);
    const bool is_padding = kind == 'V' && (name.empty() || name.ends_with('/'));
    if (!is_padding) header_.members.push_back(std::move(member));
    if (!has_pickles_) return;
    // One Python object makes a pickle of the whole array.
    for (auto other = header_.members.rbegin(); other != header_.members.rend(); ++other) {
      if (other->dtype == pickled) break;
      *other = {other->name, std::string(pickled), std::nullopt};
    }
  }

  static constexpr std::string_view pickled = "pickled Python objects";

  std::string_view rest_;
  const std::string& where_;
  NpyHeader header_;
  bool has_pickles_ = false;
};

}  // namespace

NpyHeader read_npy_header(const ReadBytes& read, std::uint64_t size, const std::string& where) {
  std::array<unsigned char, 12> start{};
  if (size < start.size()) refuse("{}: the file is truncated", where);
  read(0, start.size(), start.data());
  const int version = start[6];
  if (!std::ranges::equal(std::span(start).subspan(1, 5), std::string_view("NUMPY")) ||
      version < 1 || version > 3) {
    refuse("{}: not a NumPy array of format 1, 2 or 3", where);
  }
  const std::uint64_t text_offset = version == 1 ? 10 : 12;
  std::uint64_t length = 0;
  for (std::uint64_t at = text_offset; at-- > 8;) length = length << 8 | start[at];
  if (length > longest_header) refuse("{}: the header is longer than the limit of 1 MiB", where);
  if (text_offset + length > size) refuse("{}: the file is truncated", where);
  std::string text(length, ' ');
  read(text_offset, length, text.data());

  HeaderParser parser(text, where);
  NpyHeader header = parser.parse();
  header.data_offset = text_offset + length;
  std::uint64_t bytes = header.element_bytes;
  for (const std::uint64_t extent : header.shape) bytes = parser.product(bytes, extent);
  header.data_bytes = bytes;
  const bool has_numbers = std::ranges::any_of(
      header.members, [](const NpyMember& member) { return member.type.has_value(); });
  if (has_numbers && header.data_offset + bytes > size) {
    refuse("{}: the file is truncated: it has {} bytes and needs {}", where, size,
           header.data_offset + bytes);
  }
  return header;
}

}  // namespace gpusim
