#include <cmath>
#include <set>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/gadget/group_catalogue.hpp"
#include "io/input/gadget/hdf5_header.hpp"
#include "io/input/storage/hdf5_arrays.hpp"
#include "io/input/units/hdf5_units.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

using hdf5::Group;
using hdf5::LinkKind;
using Names = std::vector<std::string>;

/// N, for "PartTypeN" with or without slashes around it.
std::optional<int> type_of_group(std::string_view name) {
  constexpr std::string_view prefix = "PartType";
  if (name.starts_with('/')) name.remove_prefix(1);
  if (name.ends_with('/')) name.remove_suffix(1);
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  if (!is_whole_number(name) || name.size() > 2) return std::nullopt;
  return std::stoi(std::string(name));
}

/// A header array with an entry for each type.
class PerType {
 public:
  PerType(const Group& header, const std::string& name) : values_(header.numbers(name)) {
    for (const double value : values_) {
      if (!(std::isfinite(value) && value >= 0)) {
        refuse("{}: {} holds {}, which is negative or not finite", header.where(), name, value);
      }
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(values_.size()); }
  double operator[](int type) const { return type < size() ? values_[type] : 0; }

 private:
  std::vector<double> values_;
};

class PieceReader {
 public:
  PieceReader(const Group& root, const InputConfig& input, Remarks& remarks)
      : root_(root),
        input_(input),
        remarks_(remarks),
        header_(root.open_group("Header")),
        here_(header_, "NumPart_ThisFile"),
        total_(header_, "NumPart_Total"),
        high_word_(header_, header_.has_attribute("NumPart_Total_HW") ? "NumPart_Total_HW"
                                                                      : "NumPart_Total_HighWord"),
        mass_table_(header_, "MassTable") {}

  Piece read() {
    Piece piece;
    piece.facts = facts_ = read_hdf5_facts(root_, remarks_);
    const double files = header_.number("NumFilesPerSnapshot").value_or(1);
    if (!(files >= 0 && files < 1e9)) {
      refuse("{}: NumFilesPerSnapshot is {}", header_.where(), files);
    }
    piece.files = static_cast<std::int64_t>(files);
    for (const int type : wanted_types()) {
      const std::optional<Group> group = root_.find_group(fmt::format("PartType{}", type));
      if (is_tracer_type(type, group)) continue;
      if (const double total = total_of(type); total > 0) {
        check_particle_count(total, header_.where() + ": NumPart_Total");
        piece.totals[type] = static_cast<std::int64_t>(total);
      }
      if (auto block = read_type(type, group)) piece.blocks.push_back(std::move(*block));
    }
    if (const std::optional<Group> own = root_.find_group("gpusim")) {
      const PerType counts(*own, "TypeCounts");
      for (int type = 0; type < counts.size(); ++type) {
        if (counts[type] == 0) continue;
        check_particle_count(counts[type], own->where());
        piece.original_types.push_back({type, static_cast<std::int64_t>(counts[type])});
      }
    }
    return piece;
  }

 private:
  [[nodiscard]] std::set<int> wanted_types() const {
    if (const auto only = type_of_group(input_.group.value_or(""))) return {*only};
    std::set<int> types;
    for (int type = 0; type < std::max(here_.size(), total_.size()); ++type) types.insert(type);
    for (const std::string& name : root_.link_names()) {
      if (const auto type = type_of_group(name)) types.insert(*type);
    }
    return types;
  }

  /// Some writers of 64-bit totals fill in the high word as well.
  [[nodiscard]] double total_of(int type) const {
    constexpr double word = 4294967296.0;
    return total_[type] >= word ? total_[type] : total_[type] + high_word_[type] * word;
  }

  /// AREPO's Monte Carlo tracers belong to other particles, and have no place of their own.
  bool is_tracer_type(int type, const std::optional<Group>& group) {
    if (!group || find(*group, {"Coordinates"}) || !find(*group, {"TracerID", "ParentID"})) {
      return false;
    }
    remarks_.note("type {} holds tracers without coordinates, and is left out", type);
    return true;
  }

  static std::optional<Hdf5Field> find(const Group& group, const Names& names) {
    for (const std::string& name : names) {
      if (group.kind_of(name) != LinkKind::absent) return Hdf5Field{group.open_dataset(name), {}};
    }
    return std::nullopt;
  }

  static Hdf5Field require(const Group& group, const Names& names) {
    std::optional<Hdf5Field> field = find(group, names);
    if (!field) refuse("{}: the dataset {} is missing", group.where(), names.front());
    return std::move(*field);
  }

  /// The power of h is the format's, unless a comoving file states another for the dataset.
  [[nodiscard]] std::optional<StatedUnit> unit_of(const Hdf5Field& field,
                                                  const UnitPowers& powers) const {
    std::optional<StatedUnit> unit = read_own_unit(field.dataset, powers);
    if (!unit || !unit->value) return unit;
    const bool is_comoving =
        facts_.comoving == Comoving::yes || facts_.comoving == Comoving::likely;
    if (!is_comoving || !read_exponent_of_h(field.dataset)) {
      unit->value->h_power = facts_.per_h && powers != velocity_powers ? -1 : 0;
    }
    return unit;
  }

  [[nodiscard]] VectorArrays vectors(const Group& group, const Names& chosen, const Names& usual,
                                     const UnitPowers& powers) const {
    VectorArrays arrays;
    if (chosen.size() != 3) {
      const Hdf5Field field = require(group, chosen.empty() ? usual : chosen);
      arrays = describe_vectors(field);
      for (NumberArray& array : arrays) array.unit = unit_of(field, powers);
      return arrays;
    }
    for (const std::string& name : chosen) {
      const Hdf5Field field = require(group, {name});
      arrays.emplace_back(describe_column(field)).unit = unit_of(field, powers);
    }
    return arrays;
  }

  std::optional<ParticleBlock> read_type(int type, const std::optional<Group>& group) {
    const bool expected = here_[type] > 0;
    if (!group && expected) {
      refuse("{}: /PartType{} is missing, but NumPart_ThisFile says it has {} particles",
             root_.where(), type, here_[type]);
    }
    if (!group) return std::nullopt;
    const Names usual = {"Coordinates"};
    if (!expected) {  // Writers leave empty groups, or empty datasets of any shape, for such types.
      const auto field = find(*group, input_.position.empty() ? usual : input_.position);
      if (!field ? here_.size() > 0 || group->link_names().empty()
                 : field->dataset.shape() == hdf5::Shape{0}) {
        return std::nullopt;
      }
    }
    ParticleBlock block;
    block.type = type;
    block.position = vectors(*group, input_.position, usual, length_powers);
    block.count = block.position.front().rows;
    if (here_.size() > 0 && here_[type] != static_cast<double>(block.count)) {
      refuse("{}: has {} rows, but the header's NumPart_ThisFile says {}",
             block.position.front().where, block.count, here_[type]);
    }
    if (block.count == 0) return std::nullopt;
    if (input_.velocity != Names{std::string(unread)}) {
      block.velocity =
          vectors(*group, input_.velocity, {"Velocities", "Velocity"}, velocity_powers);
    }
    if (input_.mass != unread) read_mass(*group, block);
    if (input_.id != unread) {
      const auto id = input_.id ? require(*group, {*input_.id}) : find(*group, {"ParticleIDs"});
      if (id) block.id = describe_column(*id);
    }
    check_lengths(block);
    return block;
  }

  /// GADGET prefers the table to a dataset, and SWIFT the dataset to the table.
  void read_mass(const Group& group, ParticleBlock& block) {
    const double listed = mass_table_[block.type];
    const auto field = input_.mass ? require(group, {*input_.mass})
                                   : find(group, {"Masses", "Mass", "DynamicalMasses"});
    if (field && (listed == 0 || input_.mass || is_for_swift(root_))) {
      block.mass = describe_column(*field);
      block.mass->unit = unit_of(*field, mass_powers);
    } else if (listed > 0) {
      block.common_mass = listed;
      if (field) {
        remarks_.note("type {} takes its mass from MassTable; input.mass would choose the dataset",
                      block.type);
      }
    } else {
      refuse("{}: no masses: MassTable has none for this type, and the dataset Masses is missing",
             group.where());
    }
  }

  const Group& root_;
  const InputConfig& input_;
  Remarks& remarks_;
  Group header_;
  PerType here_;
  PerType total_;
  PerType high_word_;
  PerType mass_table_;
  FileFacts facts_;
};

}  // namespace

bool is_gadget_hdf5(const Group& root, const InputConfig& input) {
  if (is_group_catalogue(root, input)) return true;
  if (input.group && *input.group != "/" && !type_of_group(*input.group)) return false;
  const std::optional<Group> header = root.find_group("Header");
  if (!header) return false;
  const Names names = root.link_names();
  return header->has_attribute("NumPart_ThisFile") ||
         std::any_of(names.begin(), names.end(),
                     [](const std::string& name) { return type_of_group(name).has_value(); });
}

Piece read_hdf5_piece(const Group& root, const InputConfig& input, Remarks& remarks) {
  if (is_group_catalogue(root, input)) return read_catalogue_piece(root, input, remarks);
  return PieceReader(root, input, remarks).read();
}

}  // namespace gpusim
