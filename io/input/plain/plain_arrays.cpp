#include <algorithm>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/plain/assign_columns.hpp"
#include "io/input/plain/openpmd.hpp"
#include "io/input/plain/pandas_frame.hpp"
#include "io/input/plain/table_doubts.hpp"
#include "io/input/plain/table_metadata.hpp"
#include "io/input/storage/derived_arrays.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

std::string start_of_search(const hdf5::Group& root, const InputConfig& input) {
  std::string path = root.path_of(input.group.value_or("/"));
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (root.kind_of(path) == hdf5::LinkKind::absent) {
    refuse("{}: input.group names {}, which is missing; the file holds {}", root.where(), path,
           listed(root.link_names()));
  }
  return path;
}

bool frame_has_positions(const hdf5::Group& frame, const InputConfig& input) {
  std::vector<std::string> titles;
  for (const ListedColumn& column : list_pandas_columns(frame)) titles.push_back(column.title);
  return names_positions(titles, input);
}

/// Its meshes and patches have components x, y and z as well.
bool is_openpmd_but_no_species(const hdf5::Group& root, const Table& table) {
  return root.has_attribute("openPMD") &&
         std::ranges::none_of(table.entries, [](const TableEntry& entry) {
           return entry.name.starts_with("position");
         });
}

[[noreturn]] void refuse_several(const hdf5::Group& root, const std::vector<Table>& tables) {
  std::vector<std::string> paths;
  paths.reserve(tables.size());
  for (const Table& table : tables) paths.push_back(table.path);
  refuse("{}: several groups hold particles ({}); choose one with input.group", root.where(),
         listed(paths));
}

/// Ends a search whose answer is known.
struct SearchIsOver {};

/// The entry that the config names: one of the table's, or a dataset by its path from the root.
std::optional<TableEntry> find_named(const hdf5::Group& root, const Table& table,
                                     const std::string& name) {
  for (const TableEntry& entry : table.entries) {
    if (entry.name == name) return entry;
  }
  if (name.find('/') == std::string::npos) return std::nullopt;
  const bool from_root = name.starts_with('/') || table.path == "/";
  const std::string path = from_root ? root.path_of(name) : table.path + '/' + name;
  if (root.kind_of(path) == hdf5::LinkKind::absent) return std::nullopt;
  return TableEntry{name, path, {}};
}

/// A dataset that is named as `field` and has `rows` rows, in a table without positions.
std::optional<std::string> stray_dataset(const hdf5::Group& root, PlainField field,
                                         std::int64_t rows) {
  const IsVector is_vector = std::bind_front(is_vector_entry, std::cref(root));
  std::optional<std::string> stray;
  const auto examine = [&](const Table& table) {
    if (stray || !match_vector(is_vector, table, PlainField::position).complete.empty()) return;
    for (const auto& entries : match_field(is_vector, table, field)) {
      if (root.kind_of(entries.front().dataset) == hdf5::LinkKind::group) continue;
      const hdf5::Shape shape = open_entry(root, entries.front()).dataset.shape();
      if (std::count(shape.begin(), shape.end(), static_cast<hsize_t>(rows)) > 0) {
        stray = entries.front().dataset;
      }
    }
  };
  try {
    visit_tables(root, "/", false, examine);
  } catch (const SearchTooLong&) {  // The particles have been found, and this is only a precaution.
  }
  return stray;
}

/// The table of the one N x 6 dataset that input.group names, or that lies beside masses. Its
/// columns are entered as x, y, z, vx, vy and vz.
std::optional<Table> phase_space_table(const hdf5::Group& root, const std::string& start) {
  const bool is_named = root.kind_of(start) == hdf5::LinkKind::dataset;
  const auto is_phase_space = [&](const TableEntry& entry) {
    if (!entry.members.empty() || root.kind_of(entry.dataset) != hdf5::LinkKind::dataset ||
        (is_named && entry.dataset != start))
      return false;
    const hdf5::Shape shape = root.open_dataset(entry.dataset).shape();
    return shape.size() == 2 && shape[1] == 6;
  };
  std::vector<Table> found;
  const auto examine = [&](Table table) {
    if (std::ranges::count_if(table.entries, is_phase_space) != 1 ||
        (!is_named && match_field({}, table, PlainField::mass).empty()))
      return;
    const std::string dataset = std::ranges::find_if(table.entries, is_phase_space)->dataset;
    std::erase_if(table.entries, is_phase_space);
    int column = 0;
    for (const char* name : {"x", "y", "z", "vx", "vy", "vz"})
      table.entries.push_back({name, dataset, {}, "", column++});
    found.push_back(std::move(table));
  };
  const std::string parent = start.substr(0, std::max<std::size_t>(start.rfind('/'), 1));
  visit_tables(root, is_named ? parent : start, true, examine);
  if (found.size() > 1) refuse_several(root, found);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

/// The one table in the file, or under input.group, that holds positions. Throws InputError
/// where there is none or several.
Table choose_table(const hdf5::Group& root, const InputConfig& input) {
  const std::string start = start_of_search(root, input);
  const IsVector is_vector = std::bind_front(is_vector_entry, std::cref(root));
  std::vector<Table> complete;
  std::vector<Table> partial;
  std::vector<std::string> contents;
  const auto classify = [&](const Table& table) {
    if (table.is_pandas_frame) {
      (frame_has_positions(root.open_group(table.path), input) ? complete : partial)
          .push_back(table);
      return;
    }
    for (const TableEntry& entry : table.entries) {
      contents.push_back(entry.members.empty() ? entry.dataset : table.path + '.' + entry.name);
    }
    if (!input.position.empty()) {
      const std::string& name = input.position.front();
      if (name.starts_with('/')) {  // The other fields are then looked for beside it.
        const std::string parent = name.substr(0, std::max<std::size_t>(name.rfind('/'), 1));
        if (table.path == start) partial.push_back(table);
        if (table.path == parent) complete.push_back(table);
      } else if (find_named(root, table, name)) {
        complete.push_back(table);
      }
      return;
    }
    if (is_openpmd_but_no_species(root, table)) return;
    const VectorMatches matches = match_vector(is_vector, table, PlainField::position);
    if (!matches.complete.empty()) complete.push_back(table);
    if (!matches.partial.empty()) partial.push_back(table);
  };
  // The config may name one of a frame's own datasets, such as block0_values.
  const bool sees_frames =
      input.position.empty() || input.position.front().find("block") == std::string::npos;
  try {
    visit_tables(root, start, sees_frames, [&](const Table& table) {
      constexpr std::size_t more_than_listed = 11;
      classify(table);
      if (complete.size() == more_than_listed) refuse_several(root, complete);
      if (input.group && !complete.empty() && table.path == start) throw SearchIsOver{};
    });
  } catch (const SearchIsOver&) {
    return complete.front();
  }

  if (complete.size() > 1) refuse_several(root, complete);
  if (!complete.empty()) return complete.front();
  if (!partial.empty()) return partial.front();  // Its reader will say what is missing.
  const std::string held = contents.empty() ? "no datasets" : listed(contents);
  if (!input.position.empty()) {
    refuse("{}: input.position names {}, which is missing; {} holds {}", root.where(),
           input.position.front(), start, held);
  }
  if (const std::optional<Table> table = phase_space_table(root, start)) return *table;
  refuse("{}: no positions found (x, y and z, or pos); {} holds {}; name them with input.position",
         root.where(), start, held);
}

class Hdf5Columns final : public ColumnSource {
 public:
  Hdf5Columns(const hdf5::Group& root, const Table& chosen, const TableMetadata& metadata)
      : root_(root), metadata_(metadata) {
    table = chosen;
    where = root.where() + ": " + table.path;
    if (!metadata.is_from_yt()) return;
    // yt saves the components of the position even where it saves the vector.
    std::erase_if(table.entries, [&](const TableEntry& entry) {
      return entry.name.starts_with("particle_position_") &&
             std::ranges::count(chosen.entries, "particle_position", &TableEntry::name) > 0;
    });
  }

  [[nodiscard]] bool is_vector(const TableEntry& entry) const override {
    return is_vector_entry(root_, entry);
  }

  [[nodiscard]] std::optional<TableEntry> find(const std::string& name) const override {
    return find_named(root_, table, name);
  }

  [[nodiscard]] NumberArray column(const TableEntry& entry, PlainField field) const override {
    NumberArray array = entry.phase_column < 0 ? describe_component(root_, entry)
                                               : describe_block_column(open_entry(root_, entry),
                                                                       entry.phase_column, 6);
    if (field == PlainField::id) return array;
    array.unit = metadata_.unit_of(entry, powers_of(field));
    const bool adds_up = field == PlainField::mass || field == PlainField::momentum;
    return adds_up ? weighted(root_, table, entry, array) : array;
  }

  [[nodiscard]] VectorArrays vectors(const TableEntry& entry, PlainField field) const override {
    VectorArrays arrays = describe_vectors(open_entry(root_, entry));
    for (NumberArray& array : arrays) array.unit = metadata_.unit_of(entry, powers_of(field));
    return arrays;
  }

  std::optional<NumberArray> common_mass(Remarks& remarks) const override {
    for (const std::string& path : {table.path, std::string("/")}) {
      const hdf5::Object owner = open_object(root_, path);
      for (const std::string& name : owner.attribute_names()) {
        if (!is_name_of(PlainField::mass, name) || name.size() == 1) continue;
        const std::optional<double> mass = owner.number(name);
        if (!mass) continue;
        remarks.note("the attribute {} of {} is taken as each particle's mass", name, path);
        NumberArray array = constant_array(owner.where(), 1, *mass);
        array.unit = metadata_.unit_from_groups(name, mass_powers);
        return array;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> find_stray(PlainField field,
                                                      std::int64_t rows) const override {
    return stray_dataset(root_, field, rows);
  }

 private:
  const hdf5::Group& root_;
  const TableMetadata& metadata_;
};

ParticleFile open_frame(const hdf5::Group& frame, const InputConfig& input, Remarks& remarks) {
  ParticleFile file = assign_listed_columns(list_pandas_columns(frame), frame.file(), frame.where(),
                                            input, remarks);
  file.facts.format = "pandas HDF5";
  return file;
}

}  // namespace

ParticleFile open_plain_arrays(const hdf5::Group& root, const InputConfig& input,
                               Remarks& remarks) {
  const Table table = choose_table(root, input);
  if (table.is_pandas_frame) return open_frame(root.open_group(table.path), input, remarks);
  if (!table.entries.empty() && table.entries.back().phase_column >= 0 &&
      table.entries.back().dataset != start_of_search(root, input))
    doubt_phase_space(root.file().string(), table.entries.back().dataset, remarks);
  const TableMetadata metadata(root, table.path);
  ParticleFile file =
      assign_columns(Hdf5Columns(root, table, metadata), root.file(), input, remarks);
  add_position_offsets(root, table, file.blocks.front().position, remarks);
  file.facts.format = table.path.find('#') == std::string::npos ? "HDF5 arrays" : "H5Part";
  if (root.has_attribute("openPMD")) file.facts.format = "openPMD";
  metadata.add_facts(file.facts);
  if (table.path.find("PartType") != std::string::npos && !metadata.is_from_yt()) {
    remarks.note("{} is read as plain arrays: GADGET's conventions need a /Header in the root",
                 table.path);
  }
  return file;
}

}  // namespace gpusim
