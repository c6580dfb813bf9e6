#include <algorithm>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/numpy/zip_archive.hpp"
#include "io/input/old_reading.hpp"
#include "io/input/plain/column_titles.hpp"
#include "io/input/plain/listed_columns.hpp"
#include "io/input/plain/table_doubts.hpp"
#include "io/input/storage/raw_file.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

struct NpyArray {
  std::string name;
  std::string where;
  NpyHeader header;
  RawLocation location;  ///< Only its file, or its function to read, is set.

  [[nodiscard]] bool is_structured() const {
    return header.members.size() != 1 || !header.members.front().name.empty();
  }

  [[nodiscard]] std::string shape_text() const {
    std::vector<std::string> words;
    for (const std::uint64_t extent : header.shape) words.push_back(std::to_string(extent));
    return listed(words);
  }

  /// Without those of 1.
  [[nodiscard]] std::vector<std::uint64_t> extents() const {
    std::vector<std::uint64_t> long_extents = header.shape;
    std::erase(long_extents, 1U);
    return long_extents;
  }
};

/// A member's values as a table with a particle in each row. The steps are in bytes.
struct Matrix {
  std::uint64_t rows = 1;
  std::uint64_t columns = 1;
  std::uint64_t row_step = 0;
  std::uint64_t column_step = 0;
};

/// Gives nothing for more than two dimensions. Of two, the shorter holds the columns, unless only
/// the other could.
std::optional<Matrix> matrix_of(const NpyArray& array, const NpyMember& member, bool is_vector) {
  const std::vector<std::uint64_t> extents = array.extents();
  const std::uint64_t step = array.header.element_bytes;
  if (extents.size() > (array.is_structured() ? 1 : 2)) return std::nullopt;
  if (array.is_structured()) {
    return Matrix{extents.empty() ? 1 : extents[0], member.length, step,
                  member.type ? static_cast<std::uint64_t>(member.type->bytes) : 0};
  }
  if (extents.empty()) return Matrix{1, 1, step, step};
  if (extents.size() == 1) {
    const bool is_one_row = is_vector && array.header.shape.size() > 1;
    return is_one_row ? Matrix{1, extents[0], extents[0] * step, step}
                      : Matrix{extents[0], 1, step, step};
  }
  const Matrix matrix = array.header.fortran_order
                            ? Matrix{extents[0], extents[1], step, extents[0] * step}
                            : Matrix{extents[0], extents[1], extents[1] * step, step};
  const bool is_transposed = matrix.rows >= 3 && matrix.columns != 3 &&
                             (matrix.columns < 3 || (is_vector && matrix.rows == 3) ||
                              (matrix.columns > 8 && matrix.rows <= 8));
  if (!is_transposed) return matrix;
  return Matrix{matrix.columns, matrix.rows, matrix.column_step, matrix.row_step};
}

NumberArray columns_of(const NpyArray& array, const NpyMember& member, const Matrix& matrix,
                       std::uint64_t first, int width) {
  std::string where = array.where + (member.name.empty() ? "" : ": " + member.name);
  if (!member.type) refuse("{}: holds {}, not numbers of 1 to 8 bytes", where, member.dtype);
  check_particle_count(static_cast<double>(matrix.rows), where);
  if (matrix.columns > 1 && width == 1) where += fmt::format(", column {}", first + 1);
  RawLocation location = array.location;
  location.offset = array.header.data_offset + member.offset + first * matrix.column_step;
  location.row_bytes = matrix.row_step;
  location.swap_bytes = member.swap_bytes;
  return {where, static_cast<std::int64_t>(matrix.rows), width, *member.type, std::move(location)};
}

[[noreturn]] void refuse_shape(const NpyArray& array, const NpyMember& member) {
  refuse("{}{}: the shape is ({}){}, not N, N x 3 or 3 x N", array.where,
         member.name.empty() ? "" : ": " + member.name, array.shape_text(),
         member.length == 1 ? "" : fmt::format(" x {}", member.length));
}

/// `array` must outlive the column.
ListedColumn named_column(const NpyArray& array, const NpyMember& member, std::string title) {
  const std::string label = split_title(title).label;
  const bool is_named_as_vector =
      is_name_of(PlainField::position, label) || is_name_of(PlainField::velocity, label);
  const std::optional<Matrix> matrix =
      matrix_of(array, member, is_named_as_vector || array.extents().size() > 1);
  const auto arrays = [&array, &member, matrix]() -> VectorArrays {
    if (!matrix || (matrix->columns != 1 && matrix->columns != 3)) refuse_shape(array, member);
    const auto part = std::bind_front(columns_of, std::cref(array), std::cref(member), *matrix);
    if (matrix->columns == 1) return {part(0, 1)};
    if (matrix->column_step < matrix->row_step) return {part(0, 3)};
    return {part(0, 1), part(1, 1), part(2, 1)};
  };
  return {std::move(title), arrays, matrix && matrix->columns == 3};
}

std::vector<ListedColumn> table_columns(const NpyArray& array) {
  std::vector<ListedColumn> columns;
  if (array.is_structured()) {
    for (const NpyMember& member : array.header.members) {
      columns.push_back(named_column(array, member, member.name));
    }
    return columns;
  }
  const NpyMember& member = array.header.members.front();
  if (!member.type) refuse("{}: holds {}, not numbers of 1 to 8 bytes", array.where, member.dtype);
  const std::optional<Matrix> matrix = matrix_of(array, member, array.extents().size() == 1);
  if (!matrix || matrix->columns < 3 || matrix->columns > max_columns) {
    refuse("{}: the shape is ({}), not a table of 3 to {} columns", array.where, array.shape_text(),
           max_columns);
  }
  for (std::uint64_t column = 0; column < matrix->columns; ++column) {
    columns.push_back({"", [&array, &member, matrix, column] {
                         return VectorArrays{columns_of(array, member, *matrix, column, 1)};
                       }});
  }
  return columns;
}

std::vector<NpyArray> list_arrays(const std::filesystem::path& file) {
  std::vector<NpyArray> arrays;
  std::vector<std::string> names;
  for (const ZipMember& member : list_zip_members(file)) {
    names.push_back(member.name);
    if (!member.name.ends_with(".npy")) continue;
    const std::string name = member.name.substr(0, member.name.size() - 4);
    const std::string where = file.string() + ": " + name;
    arrays.push_back({name, where, read_npy_header(member.peek, member.size, where),
                      RawLocation{file, 0, 0, false, member.read}});
  }
  if (std::ranges::count(names, "xl/workbook.xml") + std::ranges::count(names, "content.xml") > 0) {
    refuse("{}: an Excel or OpenDocument workbook is not read; save the sheet as CSV",
           file.string());
  }
  if (arrays.empty()) {
    refuse("{}: a ZIP archive without NumPy arrays is not read; unpack it", file.string());
  }
  return arrays;
}

/// The array that holds all the fields, if the archive is not one of named fields.
const NpyArray* find_table(const std::vector<NpyArray>& arrays, const std::string& file,
                           const InputConfig& input) {
  std::vector<std::string> names;
  std::vector<const NpyArray*> tables;
  for (const NpyArray& array : arrays) {
    names.push_back(array.name);
    if (input.group == array.name) return &array;
    if (array.is_structured() || array.extents().size() == 2) tables.push_back(&array);
  }
  if (input.group) {
    refuse("{}: input.group names {}, which is missing; there are {}", file, *input.group,
           listed(names));
  }
  if (tables.size() != 1 || names_positions(names, input) || is_field_title(tables[0]->name))
    return nullptr;
  if (input.old_reading && std::ranges::any_of(names, is_field_title)) return nullptr;
  // Beside other arrays, three columns without a known name might be any vector.
  const bool is_narrow = !tables[0]->is_structured() &&
                         std::ranges::count(tables[0]->extents(), 3U) > 0 &&
                         std::ranges::count(tables[0]->extents(), 6U) == 0;
  return arrays.size() > 1 && is_narrow ? nullptr : tables.front();
}

/// The arrays beside a table may hold the fields that it lacks.
void add_arrays_beside(const NpyArray& table, const std::vector<NpyArray>& arrays,
                       std::vector<ListedColumn>& columns) {
  const auto is_mass = [](const std::string& title) {
    return is_name_of(PlainField::mass, split_title(title).label);
  };
  if (std::ranges::any_of(columns, is_mass, &ListedColumn::title)) return;
  for (const NpyArray& array : arrays) {
    if (&array == &table || array.is_structured() ||
        (table.is_structured() && !is_mass(array.name)))
      continue;
    columns.push_back(named_column(array, array.header.members.front(), array.name));
    columns.back().is_beside = true;
  }
}

}  // namespace

ParticleFile open_npy(const std::filesystem::path& file, const InputConfig& input,
                      Remarks& remarks) {
  const RawFile raw(file);
  const NpyArray array{
      "", raw.name(),
      read_npy_header(std::bind_front(&RawFile::read, &raw), raw.size(), raw.name()),
      RawLocation{file}};
  ParticleFile particles =
      assign_listed_columns(table_columns(array), file, array.where, input, remarks);
  particles.facts.format = "NumPy array";
  if (const std::uint64_t end = array.header.data_offset + array.header.data_bytes;
      end < raw.size()) {
    remarks.doubt(
        "{}: {} bytes follow the array, as when numpy.save is called several times, and would go "
        "unread; name the arrays with numpy.savez, or set input.check_values = false",
        array.where, raw.size() - end);
  }
  return particles;
}

ParticleFile open_npz(const std::filesystem::path& file, const InputConfig& input,
                      Remarks& remarks) {
  const std::vector<NpyArray> arrays = list_arrays(file);
  const NpyArray* table = find_table(arrays, file.string(), input);
  std::vector<ListedColumn> columns;
  if (table != nullptr) {
    columns = table_columns(*table);
    if (!input.old_reading) {
      add_arrays_beside(*table, arrays, columns);
    } else if (std::ranges::any_of(arrays, is_field_title, &NpyArray::name)) {
      legacy::warn_of_old_reading(table->where, "the arrays beside it go unread", remarks);
    }
    if (arrays.size() > 1 && !table->is_structured() && !input.group && input.position.empty())
      doubt_phase_space(file.string(), table->name, remarks);
  } else {
    for (const NpyArray& array : arrays) {
      for (const NpyMember& member : array.header.members) {
        const std::string title = array.name + (member.name.empty() ? "" : '/' + member.name);
        columns.push_back(named_column(array, member, title));
      }
    }
  }
  ParticleFile particles = assign_listed_columns(
      std::move(columns), file, table != nullptr ? table->where : file.string(), input, remarks);
  particles.facts.format = "NumPy archive";
  return particles;
}

}  // namespace gpusim
