#include <algorithm>
#include <array>
#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/old_reading.hpp"
#include "io/input/storage/raw_file.hpp"

namespace gpusim {
namespace {

// A header, then a record for each particle: mass, position, velocity and some further floats.

struct Family {
  std::string_view name;
  int type;
  std::uint64_t further_floats;
};

constexpr std::array<Family, 3> families = {{{"gas", 0, 5}, {"dark", 1, 2}, {"star", 4, 4}}};
constexpr std::size_t unpadded_header_bytes = 28;

struct Header {
  double time = 0;
  std::array<std::uint64_t, 3> counts{};
  std::uint32_t padding = 0;
  bool swap_bytes = false;
};

std::optional<Header> parse_header(std::string_view start) {
  if (start.size() < unpadded_header_bytes + 4) return std::nullopt;
  const auto* bytes = reinterpret_cast<const std::byte*>(start.data());
  for (const bool swap : {false, true}) {
    const auto word = [&](std::size_t offset) {
      return decode<std::uint32_t>(bytes + offset, swap);
    };
    if (word(12) == 3 && word(8) == word(16) + word(20) + word(24) && word(8) + word(28) != 0) {
      return Header{decode<double>(bytes, swap), {word(16), word(20), word(24)}, word(28), swap};
    }
  }
  return std::nullopt;
}

/// What the header leaves open, and only the file's size shows.
struct Layout {
  std::array<std::uint64_t, 3> counts;
  std::uint64_t header_bytes = 32;
  int position_bytes = 4;
  int velocity_bytes = 4;

  [[nodiscard]] std::uint64_t record_bytes(const Family& family) const {
    return 4 * (1 + family.further_floats) + 3 * (position_bytes + velocity_bytes);
  }
  [[nodiscard]] std::uint64_t file_bytes() const {
    std::uint64_t bytes = header_bytes;
    for (std::size_t i = 0; i < families.size(); ++i)
      bytes += counts[i] * record_bytes(families[i]);
    return bytes;
  }
};

Layout find_layout(const Header& header, const RawFile& file) {
  // PKDGRAV keeps bits 32 to 39 of the total and of each count in the padding.
  std::array<std::uint64_t, 3> long_counts = header.counts;
  for (std::size_t i = 0; i < long_counts.size(); ++i) {
    long_counts[i] += std::uint64_t{header.padding >> 8 * (i + 1) & 0xFF} << 32;
  }
  const auto& counts = header.counts;
  for (const Layout& layout :
       {Layout{counts}, Layout{counts, unpadded_header_bytes}, Layout{counts, 32, 8, 4},
        Layout{counts, 32, 8, 8}, Layout{long_counts}}) {
    if (layout.file_bytes() == file.size()) return layout;
  }
  refuse(
      "{}: this Tipsy file is truncated or of another layout: it has {} bytes, and {} gas, {} "
      "dark and {} star particles need {}",
      file.name(), file.size(), counts[0], counts[1], counts[2], Layout{counts}.file_bytes());
}

/// How far the components of the first particles' vectors differ in their binary exponents. Bytes
/// that are read in the wrong precision differ far more than true ones.
double exponent_scatter(const Layout& layout, const RawFile& file, bool swap) {
  const auto family = static_cast<std::size_t>(
      std::ranges::find_if(layout.counts, [](std::uint64_t count) { return count > 0; }) -
      layout.counts.begin());
  const std::uint64_t step = layout.record_bytes(families.at(family));
  std::vector<std::byte> records(std::min<std::uint64_t>(layout.counts[family], 1024) * step);
  file.read(layout.header_bytes, records.size(), records.data());
  double scatter = 0;
  for (std::size_t record = 0; record < records.size(); record += step) {
    const std::byte* at = &records[record + 4];
    for (const int bytes : {layout.position_bytes, layout.velocity_bytes}) {
      std::vector<int> exponents;
      for (int axis = 0; axis < 3; ++axis, at += bytes) {
        const double value = bytes == 8 ? decode<double>(at, swap) : decode<float>(at, swap);
        if (value != 0) exponents.push_back(std::isfinite(value) ? std::ilogb(value) : 4096);
      }
      if (exponents.empty()) continue;
      const auto [least, most] = std::ranges::minmax(exponents);
      // No unit makes a length or a speed smaller than 2^-100, or larger than 2^100.
      scatter += most - least + std::max({0, most - 100, -100 - most});
    }
  }
  return scatter;
}

/// Double positions and double velocities give a file of the same size.
Layout with_doubles_placed(const Layout& layout, const RawFile& file, bool swap, Remarks& remarks) {
  if (layout.position_bytes == layout.velocity_bytes) return layout;
  const Layout other{layout.counts, layout.header_bytes, 4, 8};
  const double scatter = exponent_scatter(layout, file, swap);
  const double other_scatter = exponent_scatter(other, file, swap);
  if (2 * other_scatter < scatter) return other;
  if (other_scatter <= 2 * scatter) {
    remarks.doubt(
        "{}: either the positions or the velocities of this Tipsy file are doubles, and the values "
        "do not show which; write both so, or set input.check_values = false if it is the "
        "positions",
        file.name());
  }
  return layout;
}

}  // namespace

bool is_tipsy(std::string_view start) { return parse_header(start).has_value(); }

ParticleFile open_tipsy(const std::filesystem::path& file, const InputConfig& input,
                        Remarks& remarks) {
  const RawFile raw(file);
  std::string start(unpadded_header_bytes + 4, '\0');
  raw.read(0, start.size(), start.data());
  const std::optional<Header> header = parse_header(start);
  if (!header) refuse("{}: not a Tipsy file", raw.name());
  if (!std::isfinite(header->time)) refuse("{}: the header's time is not finite", raw.name());
  const Layout by_size = find_layout(*header, raw);
  Layout layout = with_doubles_placed(by_size, raw, header->swap_bytes, remarks);
  if (input.old_reading && layout.position_bytes != by_size.position_bytes) {
    legacy::warn_of_old_reading(raw.name(), "the double velocities are misread", remarks);
    layout = by_size;
  }

  // Without the padding, its place holds the first particle's mass.
  if (layout.header_bytes == unpadded_header_bytes && header->padding == 0) {
    remarks.doubt(
        "{}: this Tipsy file is truncated by 4 bytes; if instead its header has no padding and its "
        "first mass is 0, set input.check_values = false",
        raw.name());
  }

  Piece piece;
  std::uint64_t offset = layout.header_bytes;
  for (std::size_t i = 0; i < families.size(); ++i) {
    const Family& family = families[i];
    const auto count = static_cast<std::int64_t>(layout.counts[i]);
    if (count == 0) continue;
    const auto part = [&](std::string_view name, int at, int width, int bytes) {
      return NumberArray{
          fmt::format("{}: {} of the {} particles", raw.name(), name, family.name), count, width,
          NumberType{NumberKind::floating, bytes},
          RawLocation{file, offset + at, layout.record_bytes(family), header->swap_bytes}};
    };
    ParticleBlock& block = piece.blocks.emplace_back();
    block.type = family.type;
    block.count = count;
    block.mass = part("masses", 0, 1, 4);
    block.position = {part("positions", 4, 3, layout.position_bytes)};
    block.velocity = {part("velocities", 4 + 3 * layout.position_bytes, 3, layout.velocity_bytes)};
    offset += count * layout.record_bytes(family);
  }
  const bool big_endian = header->swap_bytes == (std::endian::native == std::endian::little);
  piece.facts.format = fmt::format("Tipsy, {}-endian", big_endian ? "big" : "little");
  piece.facts.time = header->time;
  piece.facts.has_tipsy_units = true;
  ParticleFile particles = join_pieces(file, remarks, [&](const auto& /*file*/) { return piece; });
  remarks.note("not read: the particles' own softenings");
  return particles;
}

}  // namespace gpusim
