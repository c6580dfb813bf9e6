#include "io/input/plain/field_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <span>

#include "io/text/words.hpp"

namespace gpusim {
namespace {

/// yt and others put "particle" before every name.
std::string short_name(const std::string& name) {
  constexpr std::string_view prefix = "particle";
  const std::string plain = plain_name(name);
  return plain.starts_with(prefix) ? plain.substr(prefix.size()) : plain;
}

const std::string& label_of(const TableEntry& entry) {
  return entry.label.empty() ? entry.name : entry.label;
}

/// What stands beside the axis letter in a component's name: "v" in "vx", nothing in "x".
bool is_stem_of(PlainField field, const std::string& stem) {
  if (field == PlainField::position && is_one_of(stem, {"", "r"})) return true;
  if (field == PlainField::velocity && stem == "v") return true;
  if (field == PlainField::momentum && stem == "p") return true;
  return is_name_of(field, stem);
}

/// A single letter is a vector's name only if the shape agrees: "x" is more often a column.
bool is_whole_vector(const IsVector& is_vector, const TableEntry& entry, PlainField field) {
  if (is_name_of(field, label_of(entry))) return true;
  const std::string name = short_name(label_of(entry));
  const bool by_letter = (field == PlainField::position && is_one_of(name, {"x", "r"})) ||
                         (field == PlainField::velocity && name == "v") ||
                         (field == PlainField::momentum && name == "p");
  return by_letter && is_vector(entry);
}

}  // namespace

bool is_vector_entry(const hdf5::Group& root, const TableEntry& entry) {
  if (root.kind_of(entry.dataset) == hdf5::LinkKind::group) return false;
  const Hdf5Field opened = open_entry(root, entry);
  // Three values in a row or a column are three particles' x, as MATLAB saves them.
  const hdf5::Shape shape = opened.dataset.shape();
  return has_vector_shape(opened) && shape != hdf5::Shape{3, 1} && shape != hdf5::Shape{1, 3};
}

bool are_spelled_alike(const std::vector<TableEntry>& entries) {
  const auto is_capital = [](unsigned char letter) { return std::isupper(letter) != 0; };
  return std::ranges::all_of(entries, [&](const TableEntry& entry) {
    return std::ranges::equal(label_of(entry), label_of(entries.front()), {}, is_capital,
                              is_capital);
  });
}

bool are_namesakes(const std::vector<TableEntry>& first, const std::vector<TableEntry>& second) {
  const auto name = [](const TableEntry& entry) { return plain_name(label_of(entry)); };
  return std::ranges::equal(first, second, {}, name, name);
}

UnitPowers powers_of(PlainField field) {
  switch (field) {
    case PlainField::position:
      return length_powers;
    case PlainField::velocity:
      return velocity_powers;
    case PlainField::momentum:
      return momentum_powers;
    case PlainField::mass:
      return mass_powers;
    case PlainField::id:
    case PlainField::type:
      break;
  }
  return {};
}

bool is_name_of(PlainField field, const std::string& name) {
  const std::string word = short_name(name);
  switch (field) {
    case PlainField::position:
      return is_one_of(word, {"pos", "position", "positions", "coord", "coords", "coordinate",
                              "coordinates", "xyz"});
    case PlainField::velocity:
      return is_one_of(word, {"vel", "vels", "velocity", "velocities", "vxyz"});
    case PlainField::momentum:
      return is_one_of(word, {"mom", "momentum", "momenta"});
    case PlainField::mass:
      return is_one_of(word, {"m", "mass", "masses"});
    case PlainField::id:
      return is_one_of(word, {"id", "ids", "pid", "pids", "iord"});
    case PlainField::type:
      return is_one_of(word, {"type", "types", "ptype", "parttype"});
  }
  return false;
}

VectorMatches match_vector(const IsVector& is_vector, const Table& table, PlainField field) {
  VectorMatches matches;
  std::map<std::string, std::array<std::vector<TableEntry>, 3>> by_stem;
  for (const TableEntry& entry : table.entries) {
    const std::string name = short_name(label_of(entry));
    if (is_whole_vector(is_vector, entry, field)) {
      matches.complete.push_back({entry});
      continue;
    }
    for (int axis = 0; axis < 3; ++axis) {
      const char letter = "xyz"[axis];
      if (name.ends_with(letter) && is_stem_of(field, name.substr(0, name.size() - 1))) {
        by_stem[name.substr(0, name.size() - 1)][axis].push_back(entry);
      } else if (name.starts_with(letter) && is_stem_of(field, name.substr(1))) {
        by_stem[name.substr(1)][axis].push_back(entry);
      }
    }
  }
  for (const auto& [stem, axes] : by_stem) {
    const auto& [xs, ys, zs] = axes;
    if (xs.empty() || ys.empty() || zs.empty()) {
      if (!matches.partial.empty()) continue;
      for (const auto& found : axes) {
        matches.partial.insert(matches.partial.end(), found.begin(), found.end());
      }
      matches.missing_axis = xs.empty() ? 'x' : (ys.empty() ? 'y' : 'z');
      continue;
    }
    // Names that differ only in case, such as z and Z, give further readings.
    const auto first_few = [](const std::vector<TableEntry>& namesakes) {
      return std::span(namesakes).first(std::min<std::size_t>(namesakes.size(), 3));
    };
    for (const TableEntry& x : first_few(xs)) {
      for (const TableEntry& y : first_few(ys)) {
        for (const TableEntry& z : first_few(zs)) matches.complete.push_back({x, y, z});
      }
    }
  }
  return matches;
}

std::vector<std::vector<TableEntry>> match_field(const IsVector& is_vector, const Table& table,
                                                 PlainField field) {
  if (field != PlainField::mass && field != PlainField::id && field != PlainField::type) {
    return match_vector(is_vector, table, field).complete;
  }
  std::vector<std::vector<TableEntry>> matches;
  for (const TableEntry& entry : table.entries) {
    if (is_name_of(field, label_of(entry))) matches.push_back({entry});
  }
  return matches;
}

}  // namespace gpusim
