#include "io/input/plain/table_metadata.hpp"

#include <algorithm>
#include <cmath>

#include "io/input/plain/column_titles.hpp"
#include "io/input/storage/hdf5_storage.hpp"
#include "io/input/units/astropy_columns.hpp"
#include "io/input/units/hdf5_units.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

using hdf5::LinkKind;

struct Dimension {
  UnitPowers powers;
  std::string name;
  std::string other_name;
  std::string gadget_attribute;  ///< As plain_name gives it.
};

const std::array<Dimension, 3> dimensions = {
    {{length_powers, "length", "position", "unitlengthincm"},
     {mass_powers, "mass", "mass", "unitmassing"},
     {velocity_powers, "velocity", "speed", "unitvelocityincmpers"}}};

/// Whether an attribute's name is `name` with "unit" or "units" before or after it.
bool names_unit_of(const std::string& attribute, const std::string& name) {
  return is_one_of(attribute, {name + "unit", name + "units", "unit" + name, "units" + name});
}

/// A number stands for an unknown multiple of an unknown unit, unless it is 1.
std::optional<StatedUnit> unit_in_attribute(const hdf5::Object& owner, const std::string& name) {
  if (const std::optional<std::string> text = owner.text(name)) return parse_unit(*text);
  const std::vector<double> numbers = owner.numbers(name);
  if (numbers.empty() || numbers.front() == 1) return std::nullopt;
  return StatedUnit{fmt::format("{} = {}", name, numbers.front())};
}

/// yt gives each of its code units as a number and the unit of that.
UnitSymbols read_yt_symbols(const hdf5::Group& root) {
  UnitSymbols symbols;
  for (const std::string name : {"length", "mass", "time", "velocity"}) {
    const std::optional<std::string> text = root.text(name + "_unit_units");
    const std::optional<StatedUnit> unit = parse_unit(text.value_or(""));
    if (!unit || !unit->value) continue;
    symbols["code" + name] = unit->value->times({root.number(name + "_unit").value_or(1)});
  }
  return symbols;
}

}  // namespace

hdf5::Object open_object(const hdf5::Group& root, const std::string& path) {
  if (root.kind_of(path) == LinkKind::group) return root.open_group(path);
  return root.open_dataset(path);
}

TableMetadata::TableMetadata(const hdf5::Group& root, const std::string& table_path)
    : root_(&root), yt_symbols_(read_yt_symbols(root)) {
  for (std::string path = table_path; path.size() > 1; path.resize(path.rfind('/'))) {
    owners_.push_back(open_object(root, path));
  }
  for (const char* name : {"/", "Units", "units", "Header", "header", "Parameters", "parameters"}) {
    if (root.kind_of(name) == LinkKind::group) owners_.push_back(root.open_group(name));
  }
  if (const std::string meta = table_path + ".__table_column_meta__";
      root.kind_of(meta) == LinkKind::dataset) {
    check_and_list_sources(root.open_dataset(meta));
    astropy_units_ = astropy_column_units(root.open_dataset(meta).read_all_texts());
  }
}

std::optional<StatedUnit> TableMetadata::unit_on_array(const TableEntry& entry,
                                                       const UnitPowers& powers) const {
  const hdf5::Object array = open_object(*root_, entry.dataset);
  if (!entry.members.empty()) {
    const std::string& member = entry.members.front();
    if (astropy_units_.contains(member)) return parse_unit(astropy_units_.at(member));
    const std::vector<std::string> members = member_names({root_->open_dataset(entry.dataset), {}});
    const std::optional<std::string> name = find_attribute(array, {"unit", "units"});
    if (const auto texts = name ? array.texts(*name) : std::vector<std::string>();
        texts.size() == members.size()) {
      return parse_unit(texts[std::ranges::find(members, member) - members.begin()]);
    }
  }
  if (auto unit = read_own_unit(array, powers, yt_symbols_)) return unit;
  if (!entry.members.empty() || entry.name.find('/') == std::string::npos) return std::nullopt;
  const std::string record = entry.dataset.substr(0, entry.dataset.rfind('/') + 1);
  return read_own_unit(open_object(*root_, record), powers, yt_symbols_);
}

std::optional<StatedUnit> TableMetadata::unit_of(const TableEntry& entry,
                                                 const UnitPowers& powers) const {
  std::optional<StatedUnit> unit = unit_on_array(entry, powers);
  if (!unit) return is_from_yt() ? std::nullopt : unit_from_groups(entry.name, powers);
  for (const auto& [name, symbol] : yt_symbols_) {
    if (symbol.powers == powers) unit->usual_cgs = symbol.cgs;
  }
  return unit;
}

std::optional<StatedUnit> TableMetadata::unit_from_groups(const std::string& name,
                                                          const UnitPowers& powers) const {
  const auto dimension = std::ranges::find(dimensions, powers, &Dimension::powers);
  for (const hdf5::Object& owner : owners_) {
    const bool lists_units = plain_name(owner.path()) == "units";
    for (const std::string& attribute : owner.attribute_names()) {
      const std::string plain = plain_name(attribute);
      const auto is_about = [&](const std::string& subject) {
        return names_unit_of(plain, subject) || (lists_units && plain == subject);
      };
      if (is_about(plain_name(name))) return unit_in_attribute(owner, attribute);
      if (dimension == dimensions.end()) continue;
      if (is_about(dimension->name) || is_about(dimension->other_name)) {
        return unit_in_attribute(owner, attribute);
      }
      if (plain != dimension->gadget_attribute) continue;
      const double cgs = owner.number(attribute).value_or(0);
      StatedUnit unit{fmt::format("{} = {}", attribute, cgs)};
      if (std::isnormal(cgs) && cgs > 0) {
        unit.value = {cgs, powers, powers == velocity_powers ? 0.0 : -1.0};
      }
      return unit;
    }
  }
  return std::nullopt;
}

void TableMetadata::add_facts(FileFacts& facts) const {
  if (is_from_yt()) return add_yt_facts(facts);
  facts.constant_is_attribute = true;
  for (const hdf5::Object& owner : owners_) {
    const std::optional<std::string> name =
        owner.has_attribute("G") ? "G"
                                 : find_attribute(owner, {"gravitationalconstant",
                                                          "gravityconstantinternal", "newtong"});
    if (name && !owner.text(*name) && !facts.gravitational_constant) {
      const std::vector<double> values = owner.numbers(*name);
      if (values.size() == 1 && values.front() > 0) facts.gravitational_constant = values.front();
    }
    const std::optional<std::string> list = find_attribute(owner, {"unit", "units", "unitsystem"});
    if (list && mentions_units(listed(owner.texts(*list)))) {
      facts.unread_units = fmt::format("{}: the attribute {}", owner.where(), *list);
    }
  }
}

void TableMetadata::add_yt_facts(FileFacts& facts) const {
  const hdf5::Group& root = *root_;
  facts.format = "saved by yt";
  const std::vector<double> left = root.numbers("domain_left_edge");
  const std::vector<double> right = root.numbers("domain_right_edge");
  const auto unit = parse_unit(root.text("domain_right_edge_units").value_or(""), yt_symbols_);
  if (left.size() == 3 && right.size() == 3 && unit && unit->has(length_powers) &&
      std::ranges::equal(left, right, std::less())) {
    facts.box_sides = {right[0] - left[0], right[1] - left[1], right[2] - left[2]};
    facts.box_unit = unit;
  }
  if (root.number("cosmological_simulation").value_or(0) == 0) return;
  facts.comoving = Comoving::likely;  // A static run of a part of it gets physical values.
  facts.time = facts.unit_scale_factor = 1 / (1 + root.number("current_redshift").value_or(0));
  facts.cosmology.omega_m = root.number("omega_matter");
  facts.cosmology.omega_lambda = root.number("omega_lambda");
  facts.cosmology.h = root.number("hubble_constant");
  facts.conventions_are_stated = true;
}

}  // namespace gpusim
