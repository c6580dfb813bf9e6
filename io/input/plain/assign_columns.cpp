#include "io/input/plain/assign_columns.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/input/fault.hpp"
#include "io/input/plain/table_doubts.hpp"
#include "io/input/plain/type_column.hpp"
#include "io/input/storage/array_reader.hpp"
#include "io/input/storage/derived_arrays.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

using Entries = std::vector<TableEntry>;

std::string names_of(const Entries& entries) {
  std::vector<std::string> names;
  for (const TableEntry& entry : entries) names.push_back(entry.name);
  return listed(names);
}

std::vector<std::string> as_list(const std::optional<std::string>& name) {
  if (!name) return {};
  return {*name};
}

bool all_have(const VectorArrays& arrays, const UnitPowers& powers) {
  return std::ranges::all_of(
      arrays, [&](const NumberArray& array) { return array.unit && array.unit->has(powers); });
}

NumberArray velocity_from(const NumberArray& momentum, const NumberArray& mass) {
  NumberArray velocity = combined(momentum, Arithmetic::divide, mass);
  StatedUnit& unit = *velocity.unit;
  unit.text = fmt::format("({}) / ({})", unit.text, mass.unit->text);
  unit.value = unit.value->times(*mass.unit->value, -1);
  unit.usual_cgs = mass.unit->usual_cgs > 0 ? unit.usual_cgs / mass.unit->usual_cgs : 0;
  return velocity;
}

class ColumnAssignment {
 public:
  ColumnAssignment(const ColumnSource& source, const InputConfig& input, Remarks& remarks)
      : source_(source),
        table_(source.table),
        where_(source.where),
        is_vector_([&source](const TableEntry& entry) { return source.is_vector(entry); }),
        input_(input),
        remarks_(remarks) {}

  ParticleFile read() {
    ParticleFile file;
    ParticleBlock& block = file.blocks.emplace_back();
    const Entries position = pick(PlainField::position, input_.position, "position");
    if (position.empty() && input_.position.empty()) {
      refuse("{}: no positions found (x, y and z, or pos) among {}; name them with input.position",
             where_, names_of(table_.entries));
    }
    if (position.empty()) refuse("{}: input.position cannot be '{}'", where_, unread);
    block.position = vectors(position, PlainField::position);
    block.count = block.position.front().rows;
    read_mass(block);
    read_velocity(block);
    if (const Entries id = pick(PlainField::id, as_list(input_.id), "id"); !id.empty()) {
      block.id = source_.column(id.front(), PlainField::id);
    }
    check_lengths(block);
    check_particle_count(static_cast<double>(block.count), block.position.front().where);
    file.count = block.count;
    read_types(file);
    remarks_.note("read{}: {}", table_.path.empty() ? "" : " from " + table_.path, names_of(used_));
    report_unused(block);
    doubt_masked_values(source_, used_, remarks_);
    doubt_several_epochs(source_, block, remarks_);
    return file;
  }

 private:
  Entries use(Entries entries) {
    used_.insert(used_.end(), entries.begin(), entries.end());
    return entries;
  }

  Entries pick_named(const std::vector<std::string>& names, std::string_view key) {
    if (names.size() == 1 && names.front() == unread) return {};
    Entries entries;
    for (const std::string& name : names) {
      const std::optional<TableEntry> entry = source_.find(name);
      if (!entry) {
        refuse("{}: input.{} names {}, which is missing; there are {}", where_, key, name,
               names_of(table_.entries));
      }
      entries.push_back(*entry);
    }
    return use(entries);
  }

  bool has_unit_of(PlainField field, const Entries& entries) const {
    try {
      return std::ranges::all_of(entries, [&](const TableEntry& entry) {
        return all_have({source_.column(entry, field)}, powers_of(field));
      });
    } catch (const std::runtime_error&) {
      return false;  // It holds text, or has another shape.
    }
  }

  /// Of namesakes such as z and Z, those with the field's unit are meant, or else those that are
  /// spelled as the other components are.
  std::vector<Entries> likeliest(std::vector<Entries> readings, PlainField field) const {
    const auto is_namesake = [&](const Entries& other) {
      return are_namesakes(readings[0], other);
    };
    if (readings.size() < 2 || !std::ranges::all_of(readings, is_namesake)) return readings;
    const auto keep = [&](auto is_wanted) {
      if (std::ranges::any_of(readings, is_wanted)) std::erase_if(readings, std::not_fn(is_wanted));
    };
    keep([&](const Entries& entries) { return has_unit_of(field, entries); });
    keep(are_spelled_alike);
    return readings;
  }

  Entries pick(PlainField field, const std::vector<std::string>& names, std::string_view key) {
    if (!names.empty()) return pick_named(names, key);
    const std::vector<Entries> readings = likeliest(match_field(is_vector_, table_, field), field);
    if (readings.size() > 1) {
      refuse("{}: ambiguous: the {} may be ({}) or ({}); choose with input.{}", where_, key,
             names_of(readings[0]), names_of(readings[1]), key);
    }
    if (!readings.empty()) return use(readings.front());
    if (field == PlainField::mass || field == PlainField::id) return {};
    if (const VectorMatches matches = match_vector(is_vector_, table_, field);
        !matches.partial.empty()) {
      refuse("{}: the {} component of the {} is missing; there is only {}", where_,
             matches.missing_axis, key, names_of(matches.partial));
    }
    return {};
  }

  VectorArrays vectors(const Entries& entries, PlainField field) {
    if (entries.size() == 1) return source_.vectors(entries.front(), field);
    VectorArrays arrays;
    for (const TableEntry& entry : entries) arrays.push_back(source_.column(entry, field));
    return arrays;
  }

  /// One mass for all may be an array of one value, or an attribute.
  void read_mass(ParticleBlock& block) {
    const Entries mass = pick(PlainField::mass, as_list(input_.mass), "mass");
    if (!mass.empty()) block.mass = source_.column(mass.front(), PlainField::mass);
    if (mass.empty() && !input_.mass) block.mass = source_.common_mass(remarks_);
    if (!block.mass || block.mass->rows != 1) return;
    const NumberArray single = *std::exchange(block.mass, std::nullopt);
    const double value = read_tile<double>(*open_reader(single), 0, 1).front();
    if (!(std::isfinite(value) && value > 0)) {
      refuse("{}: the mass is {}, and must be positive and finite", where_, value);
    }
    if (!single.unit && single.linked_files.empty()) {
      block.common_mass = value;
      return;
    }
    block.mass = constant_array(single.where, block.count, value);
    block.mass->unit = single.unit;
    block.mass->linked_files = single.linked_files;
  }

  void read_velocity(ParticleBlock& block) {
    block.velocity =
        vectors(pick(PlainField::velocity, input_.velocity, "velocity"), PlainField::velocity);
    if (!block.velocity.empty() || !input_.velocity.empty()) return;
    const VectorMatches momenta = match_vector(is_vector_, table_, PlainField::momentum);
    if (momenta.complete.empty()) return;
    const Entries entries = use(momenta.complete.front());
    block.velocity = vectors(entries, PlainField::momentum);
    if (all_have(block.velocity, velocity_powers)) return;
    const bool are_momenta = all_have(block.velocity, momentum_powers);
    if (are_momenta && block.mass && all_have({*block.mass}, mass_powers)) {
      for (NumberArray& array : block.velocity) array = velocity_from(array, *block.mass);
      remarks_.note("converted: the velocities are {} over the mass", names_of(entries));
    } else if (are_momenta || block.mass || block.common_mass) {
      refuse("{}: {} may be momenta; if they are velocities, name them with input.velocity", where_,
             names_of(entries));
    } else {
      remarks_.note("{}: there are no masses, so {} are taken as velocities, not momenta", where_,
                    names_of(entries));
    }
  }

  /// The name is also used for other things, such as spectral types. So a column that cannot hold
  /// particle types is a fault only in a run that needs them.
  void read_types(ParticleFile& file) {
    file.types = {{1, file.count}};
    const std::vector<Entries> found = match_field(is_vector_, table_, PlainField::type);
    if (found.empty() || !input_.read_types) return;
    try {
      if (found.size() > 1) refuse("{}: several columns may hold the types", where_);
      file.types = type_ranges(source_.column(found[0][0], PlainField::id), file.count);
      use(found[0]);
    } catch (const std::runtime_error& error) {
      file.facts.unread_types = error.what();
    }
  }

  /// A field under a name that we do not know must not go unnoticed.
  void report_unused(const ParticleBlock& block) {
    Entries unused;
    for (const TableEntry& entry : table_.entries) {
      const auto is_entry = [&](const TableEntry& other) {
        return other.dataset == entry.dataset && other.members == entry.members;
      };
      const bool is_openpmds =
          entry.name.starts_with("positionOffset/") || entry.name == "weighting";
      if (std::ranges::none_of(used_, is_entry) && !is_openpmds) unused.push_back(entry);
    }
    const bool lacks_velocity = block.velocity.empty() && input_.velocity.empty();
    const bool lacks_mass = !block.mass && !block.common_mass && !input_.mass;
    if (lacks_velocity) report_lack(PlainField::velocity, "velocity", unused, block.count);
    if (lacks_mass) report_lack(PlainField::mass, "mass", unused, block.count);
    if (!unused.empty()) remarks_.note("not read: {}", names_of(unused));
  }

  void report_lack(PlainField field, std::string_view key, const Entries& unused,
                   std::int64_t count) {
    if (const std::optional<std::string> stray = source_.find_stray(field, count)) {
      refuse("{0}: no {1} here, but {2} may hold it; set input.{1} to its path, or to \"{3}\"",
             where_, key, *stray, unread);
    }
    const bool is_mass = field == PlainField::mass;
    Entries suspects;
    int columns = 0;
    for (const TableEntry& entry : unused) {
      const int width = width_of(entry, count);
      if (width == 0 || (is_mass && width > 1)) continue;
      suspects.push_back(entry);
      columns += width;
    }
    if (columns < (is_mass ? 1 : 2)) return;
    remarks_.doubt(
        "{0}: no {1} found, and {2} would go unread; name it with input.{1}, or set that to "
        "\"{3}\"",
        where_, key, names_of(suspects), unread);
  }

  /// How many numbers an unread entry has for each particle; 0 if it is surely no velocity or mass.
  int width_of(const TableEntry& entry, std::int64_t count) const {
    const std::string name = plain_name(entry.label.empty() ? entry.name : entry.label);
    if (is_one_of(name, {"type", "index", "axis1", "time", "redshift", "boxsize", "pot",
                         "potential", "phi", "eps", "softening", "rho", "density", "ax", "ay", "az",
                         "acc", "acceleration"}))
      return 0;
    try {
      if (source_.is_vector(entry)) return 3;
      const std::int64_t rows = source_.column(entry, PlainField::id).rows;
      return rows == count || (rows == 1 && name.starts_with('m')) ? 1 : 0;
    } catch (const std::runtime_error&) {
      return 0;  // It holds text, or has another shape.
    }
  }

  const ColumnSource& source_;
  const Table& table_;
  const std::string& where_;
  IsVector is_vector_;
  const InputConfig& input_;
  Remarks& remarks_;
  Entries used_;
};

}  // namespace

ParticleFile assign_columns(const ColumnSource& source, const std::filesystem::path& file,
                            const InputConfig& input, Remarks& remarks) {
  ParticleFile particles = ColumnAssignment(source, input, remarks).read();
  particles.pieces = {file};
  return particles;
}

}  // namespace gpusim
