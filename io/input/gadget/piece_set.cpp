#include "io/input/gadget/piece_set.hpp"

#include <algorithm>
#include <optional>

#include "io/input/fault.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

/// A name of the form STEM.7 or STEM.7.hdf5.
struct NumberedName {
  std::string stem;
  std::string ending;
  std::size_t least_digits = 1;  ///< More where the number is padded with zeros.
  std::int64_t index = 0;

  [[nodiscard]] fs::path piece(std::int64_t number) const {
    return fmt::format("{}.{:0{}}{}", stem, number, least_digits, ending);
  }
};

std::optional<NumberedName> numbered_name(const fs::path& file) {
  for (const bool has_ending : {false, true}) {
    fs::path stem = file;
    if (has_ending) stem.replace_extension();
    const std::string dotted = stem.extension().string();
    if (dotted.size() < 2 || dotted.size() > 10 || !is_whole_number(dotted.substr(1))) continue;
    return NumberedName{stem.replace_extension().string(),
                        has_ending ? file.extension().string() : "",
                        dotted[1] == '0' ? dotted.size() - 1 : 1, std::stoll(dotted.substr(1))};
  }
  return std::nullopt;
}

std::map<int, std::int64_t> count_by_type(const std::vector<ParticleBlock>& blocks) {
  std::map<int, std::int64_t> counts;
  for (const ParticleBlock& block : blocks) counts[block.type] += block.count;
  return counts;
}

void add_all_pieces(const fs::path& file, const Piece& given, ParticleFile& set,
                    const std::function<Piece(const fs::path&)>& read_piece) {
  const std::optional<NumberedName> name = numbered_name(file);
  if (!name || name->index >= given.files) {
    refuse("{}: NumFilesPerSnapshot is {}, but the file is not named as one of NAME.0 to NAME.{}",
           file.string(), given.files, given.files - 1);
  }
  for (std::int64_t index = 0; index < given.files; ++index) {
    const fs::path path = name->piece(index);
    if (std::error_code error; !fs::is_regular_file(path, error)) {
      refuse("{}: file {} of {} in this snapshot is missing", path.string(), index + 1,
             given.files);
    }
    const Piece piece = index == name->index ? given : read_piece(path);
    if (piece.files != given.files || piece.totals != given.totals ||
        piece.facts.time != given.facts.time || piece.facts.box_sides != given.facts.box_sides) {
      refuse("{}: belongs to another snapshot than {}: the time, box or counts differ",
             path.string(), file.filename().string());
    }
    set.blocks.insert(set.blocks.end(), piece.blocks.begin(), piece.blocks.end());
    set.pieces.push_back(path);
  }
}

/// A binary header's high words are not needed, as each file gives its own counts; and many writers
/// keep other things in their place. N-GenIC puts that of type 1 in the total of type 2.
void check_totals(const fs::path& file, const Piece& given, std::map<int, std::int64_t> found) {
  std::map<int, std::int64_t> stated = given.totals;
  if (stated.empty()) return;
  if (given.totals_are_low_words && !found.contains(2) && stated[2] == found[1] >> 32)
    stated[2] = 0;
  for (const auto& [type, count] : stated) found.try_emplace(type, 0);
  for (const auto& [type, count] : found) {
    if (stated[type] == (given.totals_are_low_words ? count & 0xFFFFFFFF : count)) continue;
    refuse("{}: the header's NumPart_Total says {} particles of type {}, but there are {}",
           file.string(), stated[type], type, count);
  }
}

}  // namespace

ParticleFile join_pieces(const fs::path& file, Remarks& remarks,
                         const std::function<Piece(const fs::path&)>& read_piece) {
  const Piece given = read_piece(file);
  ParticleFile set;
  set.facts = given.facts;
  // A file that was merged from a set, really or virtually, may keep the set's number of files.
  const bool merged = !numbered_name(file) && count_by_type(given.blocks) == given.totals;
  if (given.files <= 1 || merged) {
    set.blocks = given.blocks;
    set.pieces = {file};
  } else {
    add_all_pieces(file, given, set, read_piece);
  }
  std::stable_sort(set.blocks.begin(), set.blocks.end(),
                   [](const ParticleBlock& a, const ParticleBlock& b) { return a.type < b.type; });

  const std::map<int, std::int64_t> counts = count_by_type(set.blocks);
  check_totals(file, given, counts);
  for (const auto& [type, count] : counts) {
    set.types.push_back({type, count});
    set.count += count;
  }
  check_particle_count(static_cast<double>(set.count), file.string());
  std::int64_t original_count = 0;
  for (const TypeRange& range : given.original_types) original_count += range.count;
  if (original_count == set.count) set.types = given.original_types;
  for (const ParticleBlock& block : set.blocks) {
    if (block.velocity.empty() != set.blocks.front().velocity.empty()) {
      refuse("{}: a file of this set is truncated: it has only positions", file.string());
    }
    if (block.id.has_value() != set.blocks.front().id.has_value()) {
      refuse("{}: ParticleIDs is missing for some of the particles", file.string());
    }
  }
  if (counts.contains(0)) {
    remarks.note("the {} gas particles (type 0) move as collisionless ones", counts.at(0));
  }
  return set;
}

}  // namespace gpusim
