#include "io/input/plain/openpmd.hpp"

#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/plain/table_metadata.hpp"
#include "io/input/storage/derived_arrays.hpp"
#include "io/input/units/hdf5_units.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

const TableEntry* find_entry(const Table& species, const std::string& plain) {
  const auto entry = std::ranges::find(
      species.entries, plain, [](const TableEntry& other) { return plain_name(other.name); });
  return entry == species.entries.end() ? nullptr : &*entry;
}

}  // namespace

bool is_constant_component(const hdf5::Group& group) {
  return group.has_attribute("value") && group.has_attribute("shape");
}

NumberArray describe_component(const hdf5::Group& root, const TableEntry& entry) {
  if (root.kind_of(entry.dataset) != hdf5::LinkKind::group) {
    return describe_column(open_entry(root, entry));
  }
  const hdf5::Group group = root.open_group(entry.dataset);
  if (!is_constant_component(group)) refuse("{}: is a group, not a dataset", group.where());
  const double rows = group.number("shape").value_or(0);
  if (!(rows >= 0 && rows == std::floor(rows))) refuse("{}: the shape is {}", group.where(), rows);
  check_particle_count(rows, group.where());
  return constant_array(group.where(), static_cast<std::int64_t>(rows),
                        group.number("value").value_or(NAN));
}

NumberArray weighted(const hdf5::Group& root, const Table& species, const TableEntry& entry,
                     const NumberArray& array) {
  const TableEntry* weighting = find_entry(species, "weighting");
  if (weighting == nullptr || !open_object(root, entry.dataset).has_attribute("unitSI"))
    return array;
  const bool is_component = entry.name.find('/') != std::string::npos;
  const hdf5::Object record =
      open_object(root, entry.dataset.substr(0, is_component ? entry.dataset.rfind('/') + 1 : -1));
  const double power = record.number("weightingPower").value_or(1);
  if (record.number("macroWeighted").value_or(0) != 0 || power == 0) return array;
  if (power != 1) refuse("{}: weightingPower is {}, and not 0 or 1", record.where(), power);
  return combined(array, Arithmetic::multiply, describe_component(root, *weighting));
}

void add_position_offsets(const hdf5::Group& root, const Table& species, VectorArrays& position,
                          Remarks& remarks) {
  const auto is_offset = [](const TableEntry& entry) {
    return plain_name(entry.name).starts_with("positionoffset") && entry.name.size() > 14;
  };
  if (std::ranges::none_of(species.entries, is_offset)) return;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const TableEntry* entry = find_entry(species, std::string("positionoffset") + "xyz"[axis]);
    if (entry == nullptr || position.size() != 3) {
      refuse("{}: {}: position and positionOffset must each have the components x, y and z",
             root.where(), species.path);
    }
    NumberArray offset = describe_component(root, *entry);
    const auto own = read_own_unit(open_object(root, entry->dataset), length_powers);
    if (const std::optional<StatedUnit>& wanted = position[axis].unit; own) {
      if (!own->has(length_powers) || !wanted || !wanted->has(length_powers)) {
        refuse("{}: its unit '{}' does not fit that of the position", offset.where, own->text);
      }
      offset = scaled(offset, own->value->cgs / wanted->value->cgs);
    }
    position[axis] = combined(position[axis], Arithmetic::add, offset);
  }
  remarks.note("converted: positionOffset is added to position");
}

}  // namespace gpusim
