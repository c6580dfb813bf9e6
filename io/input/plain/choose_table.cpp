#include "io/input/plain/choose_table.hpp"

#include <algorithm>

#include "io/input/fault.hpp"
#include "io/input/plain/pandas_frame.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

bool is_vector_name(const std::string& name) {
  return is_name_of(PlainField::position, name) || is_name_of(PlainField::velocity, name) ||
         is_name_of(PlainField::momentum, name) || name == "positionOffset";
}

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

}  // namespace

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

std::optional<std::string> find_stray(const hdf5::Group& root, PlainField field,
                                      std::int64_t rows) {
  std::optional<std::string> stray;
  const auto examine = [&](const Table& table) {
    if (stray || !match_vector(root, table, PlainField::position).complete.empty()) return;
    for (const auto& entries : match_field(root, table, field)) {
      if (root.kind_of(entries.front().dataset) == hdf5::LinkKind::group) continue;
      const hdf5::Shape shape = open_entry(root, entries.front()).dataset.shape();
      if (std::count(shape.begin(), shape.end(), static_cast<hsize_t>(rows)) > 0) {
        stray = entries.front().dataset;
      }
    }
  };
  try {
    visit_tables(root, "/", is_vector_name, examine);
  } catch (const SearchTooLong&) {  // The particles have been found, and this is only a precaution.
  }
  return stray;
}

Table choose_table(const hdf5::Group& root, const InputConfig& input) {
  const std::string start = start_of_search(root, input);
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
    const VectorMatches matches = match_vector(root, table, PlainField::position);
    if (!matches.complete.empty()) complete.push_back(table);
    if (!matches.partial.empty()) partial.push_back(table);
  };
  // The config may name one of a frame's own datasets, such as block0_values.
  const bool sees_frames =
      input.position.empty() || input.position.front().find("block") == std::string::npos;
  try {
    visit_tables(root, start, sees_frames, is_vector_name, [&](const Table& table) {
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
  refuse("{}: no positions found (x, y and z, or pos); {} holds {}; name them with input.position",
         root.where(), start, held);
}

}  // namespace gpusim
