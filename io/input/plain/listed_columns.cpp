#include "io/input/plain/listed_columns.hpp"

#include <algorithm>

#include "io/input/fault.hpp"
#include "io/input/plain/column_titles.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

/// An entry's `dataset` is its column's number.
class ListedColumns final : public ColumnSource {
 public:
  ListedColumns(std::vector<ListedColumn> columns, const std::string& place)
      : columns_(std::move(columns)) {
    where = place;
    for (ListedColumn& column : columns_) {
      const std::string number = std::to_string(table.entries.size() + 1);
      const ColumnTitle title = split_title(column.title);
      if (column.unit.empty()) column.unit = title.unit;
      table.entries.push_back(
          {column.title.empty() ? "column " + number : column.title, number, {}, title.label});
    }
  }

  [[nodiscard]] bool is_vector(const TableEntry& entry) const override {
    return column_of(entry).is_vector;
  }

  [[nodiscard]] std::optional<TableEntry> find(const std::string& name) const override {
    for (const auto member : {&TableEntry::name, &TableEntry::label, &TableEntry::dataset}) {
      const auto entry = std::ranges::find(table.entries, name, member);
      if (entry != table.entries.end()) return *entry;
    }
    return std::nullopt;
  }

  [[nodiscard]] NumberArray column(const TableEntry& entry, PlainField /*field*/) const override {
    const VectorArrays arrays = arrays_of(entry);
    if (arrays.size() != 1 || arrays.front().width != 1) {
      refuse("{}: {} has three values for each particle, not one", where, entry.name);
    }
    return arrays.front();
  }

  [[nodiscard]] VectorArrays vectors(const TableEntry& entry, PlainField /*field*/) const override {
    VectorArrays arrays = arrays_of(entry);
    if (arrays.size() == 1 && arrays.front().width == 1) {
      refuse("{}: {} has one value for each particle, not three", where, entry.name);
    }
    return arrays;
  }

 private:
  [[nodiscard]] const ListedColumn& column_of(const TableEntry& entry) const {
    return columns_.at(std::stoul(entry.dataset) - 1);
  }

  [[nodiscard]] VectorArrays arrays_of(const TableEntry& entry) const {
    VectorArrays arrays = column_of(entry).arrays();
    for (NumberArray& array : arrays) array.unit = parse_unit(column_of(entry).unit);
    return arrays;
  }

  std::vector<ListedColumn> columns_;
};

}  // namespace

bool names_positions(const std::vector<std::string>& titles, const InputConfig& input) {
  Table table;
  for (const std::string& title : titles) {
    table.entries.push_back({title, "", {}, split_title(title).label});
    if (input.position.empty()) continue;
    const std::string& name = input.position.front();
    if (!is_whole_number(name) && (name == title || name == table.entries.back().label))
      return true;
  }
  const auto never = [](const TableEntry& /*entry*/) { return false; };
  return !match_vector(never, table, PlainField::position).complete.empty();
}

ParticleFile assign_listed_columns(std::vector<ListedColumn> columns,
                                   const std::filesystem::path& file, const std::string& where,
                                   const InputConfig& input, Remarks& remarks) {
  if (columns.size() > max_columns) {
    refuse("{}: {} columns are too many: the limit is {}", where, columns.size(), max_columns);
  }
  const auto untitled = static_cast<std::size_t>(
      std::ranges::find_if_not(columns, &std::string::empty, &ListedColumn::title) -
      columns.begin());
  const bool is_untitled =
      untitled == columns.size() || (untitled > 0 && columns[untitled].is_beside);
  const ListedColumns source(std::move(columns), where);
  const bool must_infer = is_untitled && input.position.empty();
  return assign_columns(
      source, file, must_infer ? infer_columns(source, untitled, input, remarks) : input, remarks);
}

}  // namespace gpusim
