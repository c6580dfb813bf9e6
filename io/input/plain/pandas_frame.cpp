#include "io/input/plain/pandas_frame.hpp"

#include <algorithm>
#include <sstream>

#include "io/input/fault.hpp"
#include "io/input/storage/hdf5_arrays.hpp"
#include "io/input/storage/hdf5_storage.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

// pandas keeps all the columns of one type in one block, with their names beside it.

using Names = std::vector<std::string>;

void add_block(const hdf5::Group& frame, const std::string& dataset, const Names& members,
               const Names& titles, std::vector<ListedColumn>& columns) {
  const auto count = static_cast<int>(titles.size());
  if (columns.size() + titles.size() > max_columns) {
    refuse("{}: there are too many columns: the limit is {}", frame.where(), max_columns);
  }
  for (int column = 0; column < count; ++column) {
    columns.push_back({titles[column], [=, &frame] {
                         NumberArray array = describe_block_column(
                             {frame.open_dataset(dataset), members}, column, count);
                         array.where = frame.where() + ", column " + titles[column];
                         return VectorArrays{array};
                       }});
  }
}

/// The strings and integers of a pickle of protocol 0, each of which ends a line.
Names pickled_values(const std::string& pickle) {
  Names values;
  std::istringstream lines(pickle);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t code = line.find_first_not_of("(ast");
    if (code == line.npos) continue;
    if (line[code] == 'V' || line[code] == 'I') values.push_back(line.substr(code + 1));
    if (line[code] == 'S' && line.size() >= code + 3) {
      values.push_back(line.substr(code + 2, line.size() - code - 3));
    }
  }
  return values;
}

Names read_titles(const hdf5::Dataset& items) {
  check_and_list_sources(items);
  Names titles = items.read_all_texts();
  const hdf5::Shape shape = items.shape();
  if (titles.empty() && shape.size() == 1 && shape[0] <= max_columns) {
    for (const std::int64_t number : items.read_all<std::int64_t>()) {
      titles.push_back(std::to_string(number));
    }
  }
  return titles;
}

/// Names of several levels are joined, so that ("pos", "x") is pos_x. Each level is kept as its
/// distinct names, and an index into them for each column.
Names read_levelled_titles(const hdf5::Group& frame, const std::string& items) {
  Names titles;
  for (int level = 0;; ++level) {
    const std::string labels = fmt::format("{}_label{}", items, level);
    if (frame.kind_of(labels) != hdf5::LinkKind::dataset) return titles;
    const Names names = read_titles(frame.open_dataset(fmt::format("{}_level{}", items, level)));
    const Names indices = read_titles(frame.open_dataset(labels));
    titles.resize(indices.size());
    for (std::size_t column = 0; column < titles.size(); ++column) {
      const double index = parse_number(indices[column]).value_or(-1);
      if (!(index >= 0 && index < static_cast<double>(names.size()))) continue;
      const std::string& name = names[static_cast<std::size_t>(index)];
      titles[column] += (titles[column].empty() || name.empty() ? "" : "_") + name;
    }
  }
}

void list_fixed(const hdf5::Group& frame, std::vector<ListedColumn>& columns) {
  for (std::size_t block = 0;; ++block) {
    const std::string items = fmt::format("block{}_items", block);
    const Names titles = frame.kind_of(items) == hdf5::LinkKind::dataset
                             ? read_titles(frame.open_dataset(items))
                             : read_levelled_titles(frame, items);
    const std::string values = fmt::format("block{}_values", block);
    if (frame.kind_of(values) == hdf5::LinkKind::absent) break;
    add_block(frame, values, {}, titles, columns);
  }
  if (frame.kind_of("axis1") != hdf5::LinkKind::dataset) return;
  const std::string index = frame.open_dataset("axis1").text("name").value_or("");
  if (!index.empty() && index != "N.") add_block(frame, "axis1", {}, {index}, columns);
}

void list_table(const hdf5::Group& frame, std::vector<ListedColumn>& columns) {
  const Hdf5Field table{frame.open_dataset("table"), {}};
  for (const std::string& member : member_names(table)) {
    Names titles = {member};
    if (member.starts_with("values_block_")) {
      const std::string pickle = table.dataset.text(member + "_kind").value_or("");
      if (pickle.find("\ntp") != pickle.npos) {  // It ends a tuple.
        refuse(
            "{}: columns with several levels of names are read only in the fixed format; save the "
            "frame with format=\"fixed\"",
            frame.where());
      }
      titles = pickled_values(pickle);
    } else if (member == "index") {
      const Names info = pickled_values(frame.text("info").value_or(""));
      const auto key = std::ranges::find(info, "index_name");
      if (info.end() - key < 2) continue;
      titles = {key[1]};
    }
    add_block(frame, "table", {member}, titles, columns);
  }
}

}  // namespace

bool is_pandas_frame(const hdf5::Group& group) {
  return is_one_of(group.text("pandas_type").value_or(""), {"frame", "frame_table"});
}

std::vector<ListedColumn> list_pandas_columns(const hdf5::Group& frame) {
  std::vector<ListedColumn> columns;
  (frame.text("pandas_type") == "frame" ? list_fixed : list_table)(frame, columns);
  // A frame that was made from a bare array has its columns numbered.
  if (std::ranges::all_of(columns, is_whole_number, &ListedColumn::title)) {
    std::ranges::stable_sort(columns, {}, [](const ListedColumn& column) {
      return std::pair(column.title.size(), column.title);
    });
    for (ListedColumn& column : columns) column.title.clear();
  }
  return columns;
}

}  // namespace gpusim
