#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/gadget/epoch.hpp"
#include "io/input/storage/raw_file.hpp"

namespace gpusim {
namespace {

// A file is a run of Fortran records, each between two copies of its 32-bit length. Format 1 has
// them in a fixed order. Format 2 puts before each a record of 8 bytes that begins with its name.

constexpr int type_count = 6;
constexpr std::uint32_t header_bytes = 256;
constexpr std::uint32_t label_bytes = 8;
constexpr std::uint64_t marker_bytes = 4;

struct Dialect {
  bool labelled = false;
  bool swap_bytes = false;
};

std::optional<Dialect> dialect_of(const RawFile& file) {
  std::array<std::byte, 8> start{};
  if (file.size() < start.size()) return std::nullopt;
  file.read(0, start.size(), start.data());
  for (const bool swap : {false, true}) {
    const auto marker = decode<std::uint32_t>(start.data(), swap);
    if (marker == header_bytes) return Dialect{false, swap};
    if (marker == label_bytes && std::memcmp(&start[4], "HEAD", 4) == 0) return Dialect{true, swap};
  }
  return std::nullopt;
}

/// The contents of a record that holds numbers.
struct Record {
  std::string name;
  std::uint64_t offset = 0;
  int value_bytes = 0;
};

class RecordWalk {
 public:
  RecordWalk(const RawFile& file, Dialect dialect) : file_(file), dialect_(dialect) {}

  template <typename T>
  [[nodiscard]] T value_at(std::uint64_t offset) const {
    std::array<std::byte, sizeof(T)> bytes{};
    file_.read(offset, bytes.size(), bytes.data());
    return decode<T>(bytes.data(), dialect_.swap_bytes);
  }

  /// Returns the offset of the header's contents.
  std::uint64_t take_header() {
    if (dialect_.labelled) take("label", label_bytes);
    return take("header", header_bytes);
  }

  /// Finds each of `wanted`, a name with its number of values, listed in the order of format 1.
  /// A glass ends after the first.
  std::map<std::string, Record> take_blocks(
      std::vector<std::pair<std::string, std::uint64_t>> wanted) {
    std::map<std::string, Record> found;
    while (!wanted.empty()) {
      if (next_ >= file_.size()) {
        if (found.size() == 1 && found.contains("POS")) break;
        refuse("{}: the {} block is missing, or the file is truncated", file_.name(),
               wanted.front().first);
      }
      const std::string name = dialect_.labelled ? take_label() : wanted.front().first;
      const auto match = std::find_if(wanted.begin(), wanted.end(),
                                      [&](const auto& block) { return block.first == name; });
      if (match == wanted.end()) {
        take("unused", value_at<std::uint32_t>(next_));
      } else {
        found[name] = take_values(name, match->second);
        wanted.erase(match);
      }
    }
    return found;
  }

 private:
  std::string take_label() {
    std::string name(4, ' ');
    file_.read(take("label", label_bytes), name.size(), name.data());
    return name.substr(0, name.find_first_of(std::string_view(" \0", 2)));
  }

  /// Only the record's length tells single precision from double.
  Record take_values(const std::string& name, std::uint64_t values) {
    const auto marker = value_at<std::uint32_t>(next_);
    for (const int bytes : {4, 8}) {
      if (marker == static_cast<std::uint32_t>(values * bytes)) {
        return {name, take(name, values * bytes), bytes};
      }
    }
    refuse("{}: the {} block has {} bytes, but the header's counts need {} values of 4 or 8",
           file_.name(), name, marker, values);
  }

  /// The markers of a record past 4 GiB hold the low bits of its length.
  std::uint64_t take(std::string_view name, std::uint64_t bytes) {
    const std::uint64_t contents = next_ + marker_bytes;
    for (const std::uint64_t offset : {next_, contents + bytes}) {
      if (const auto marker = value_at<std::uint32_t>(offset);
          marker != static_cast<std::uint32_t>(bytes)) {
        refuse("{}: damaged or of another layout: the {} record is marked as {} bytes, not {}",
               file_.name(), name, marker, bytes);
      }
    }
    next_ = contents + bytes + marker_bytes;
    return contents;
  }

  const RawFile& file_;
  Dialect dialect_;
  std::uint64_t next_ = 0;
};

struct Header {
  std::array<std::uint64_t, type_count> here{};
  std::array<std::uint32_t, type_count> total{};
  std::array<double, type_count> mass{};
  double time = 0;
  double redshift = 0;
  std::int32_t files = 0;
  double box = 0;
  double omega_m = 0;
  double omega_lambda = 0;
  double h = 0;
};

Header read_header(RecordWalk& walk, const std::string& file) {
  const std::uint64_t start = walk.take_header();
  const auto real = [&](std::uint64_t offset, std::string_view name, bool may_be_negative) {
    const auto value = walk.value_at<double>(start + offset);
    if (!std::isfinite(value) || (value < 0 && !may_be_negative)) {
      refuse("{}: the header's {} is {}, which is negative or not finite", file, name, value);
    }
    return value;
  };
  Header header;
  for (std::uint64_t type = 0; type < type_count; ++type) {
    header.here[type] = walk.value_at<std::uint32_t>(start + 4 * type);
    header.mass[type] = real(24 + 8 * type, "mass table", false);
    header.total[type] = walk.value_at<std::uint32_t>(start + 96 + 4 * type);
  }
  header.time = real(72, "Time", true);
  header.redshift = real(80, "Redshift", true);
  header.files = walk.value_at<std::int32_t>(start + 124);
  header.box = real(128, "BoxSize", false);
  header.omega_m = real(136, "Omega0", false);
  header.omega_lambda = real(144, "OmegaLambda", true);
  header.h = real(152, "HubbleParam", false);
  return header;
}

FileFacts facts_of(const Header& header, Dialect dialect, Remarks& remarks) {
  FileFacts facts;
  const bool big_endian = dialect.swap_bytes == (std::endian::native == std::endian::little);
  facts.format = fmt::format("GADGET binary format {}, {}-endian", dialect.labelled ? 2 : 1,
                             big_endian ? "big" : "little");
  if (header.box > 0) facts.box_sides = {header.box};
  facts.cosmology.omega_m = header.omega_m;
  facts.cosmology.omega_lambda = header.omega_lambda;
  facts.cosmology.h = header.h;
  resolve_epoch({header.time, header.redshift, std::nullopt, std::nullopt}, facts, remarks);
  facts.may_be_in_kpc = true;
  facts.velocity_convention = VelocityConvention::gadget;
  return facts;
}

std::vector<ParticleBlock> read_blocks(RecordWalk& walk, const Header& header,
                                       const std::string& file, Dialect dialect) {
  const std::uint64_t count =
      std::accumulate(header.here.begin(), header.here.end(), std::uint64_t{0});
  if (count == 0) return {};
  std::uint64_t own_masses = 0;
  for (int type = 0; type < type_count; ++type) {
    if (header.mass[type] == 0) own_masses += header.here[type];
  }
  std::vector<std::pair<std::string, std::uint64_t>> wanted = {
      {"POS", 3 * count}, {"VEL", 3 * count}, {"ID", count}};
  if (own_masses > 0) wanted.emplace_back("MASS", own_masses);
  const std::map<std::string, Record> records = walk.take_blocks(wanted);
  const bool is_glass = records.size() == 1;
  if (is_glass && own_masses != 0 && own_masses != count) {
    refuse("{}: the MASS block is missing, or the file is truncated", file);
  }

  std::vector<ParticleBlock> blocks;
  std::uint64_t row = 0;
  std::uint64_t mass_row = 0;
  for (int type = 0; type < type_count; ++type) {
    if (header.here[type] == 0) continue;
    ParticleBlock& block = blocks.emplace_back();
    block.type = type;
    block.count = static_cast<std::int64_t>(header.here[type]);
    const auto part = [&](const std::string& name, std::uint64_t first, int width,
                          NumberKind kind) {
      const Record& record = records.at(name);
      const std::uint64_t row_bytes = static_cast<std::uint64_t>(record.value_bytes) * width;
      return NumberArray{
          fmt::format("{}: {} block, type {}", file, name, type), block.count, width,
          NumberType{kind, record.value_bytes},
          RawLocation{file, record.offset + first * row_bytes, row_bytes, dialect.swap_bytes}};
    };
    block.position = {part("POS", row, 3, NumberKind::floating)};
    if (!is_glass) {
      block.velocity = {part("VEL", row, 3, NumberKind::floating)};
      block.id = part("ID", row, 1, NumberKind::unsigned_integer);
    }
    if (header.mass[type] > 0) {
      block.common_mass = header.mass[type];
    } else if (!is_glass) {
      block.mass = part("MASS", mass_row, 1, NumberKind::floating);
      mass_row += header.here[type];
    }
    row += header.here[type];
  }
  return blocks;
}

}  // namespace

bool is_gadget_binary(const std::filesystem::path& file) {
  return dialect_of(RawFile(file)).has_value();
}

Piece read_binary_piece(const std::filesystem::path& file, Remarks& remarks) {
  const RawFile raw(file);
  const std::optional<Dialect> dialect = dialect_of(raw);
  if (!dialect) refuse("{}: not a GADGET binary file", raw.name());
  RecordWalk walk(raw, *dialect);
  const Header header = read_header(walk, raw.name());

  Piece piece;
  piece.facts = facts_of(header, *dialect, remarks);
  piece.blocks = read_blocks(walk, header, raw.name(), *dialect);
  if (!piece.blocks.empty() && piece.blocks.front().velocity.empty()) {
    if (header.box > 0) {
      remarks.note("the input ends after its positions, as a glass does");
    } else {
      remarks.doubt(
          "{}: the file is truncated after its positions, and has no box as a glass would; "
          "input.check_values = false starts it at rest",
          raw.name());
    }
  }
  piece.files = header.files;
  piece.totals_are_low_words = true;
  for (int type = 0; type < type_count; ++type) {
    if (header.total[type] > 0) piece.totals[type] = header.total[type];
  }
  return piece;
}

}  // namespace gpusim
