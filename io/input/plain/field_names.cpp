#include "io/input/plain/field_names.hpp"

#include <array>
#include <map>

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
      if (!name.ends_with(letter) && !name.starts_with(letter)) continue;
      const std::string stem = name.substr(name.ends_with(letter) ? 0 : 1, name.size() - 1);
      if (is_stem_of(field, stem)) by_stem[stem][axis].push_back(entry);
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
    matches.complete.push_back({xs.front(), ys.front(), zs.front()});
    // Names that differ only in case, such as z and Z, are a second reading.
    if (xs.size() + ys.size() + zs.size() > 3) {
      matches.complete.push_back({xs.back(), ys.back(), zs.back()});
    }
  }
  return matches;
}

std::vector<std::vector<TableEntry>> match_field(const IsVector& is_vector, const Table& table,
                                                 PlainField field) {
  if (field != PlainField::mass && field != PlainField::id) {
    return match_vector(is_vector, table, field).complete;
  }
  std::vector<std::vector<TableEntry>> matches;
  for (const TableEntry& entry : table.entries) {
    if (is_name_of(field, label_of(entry))) matches.push_back({entry});
  }
  return matches;
}

}  // namespace gpusim
