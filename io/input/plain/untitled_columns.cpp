#include <algorithm>
#include <cmath>
#include <set>

#include "io/input/fault.hpp"
#include "io/input/plain/listed_columns.hpp"
#include "io/input/storage/array_reader.hpp"

namespace gpusim {
namespace {

constexpr std::int64_t sample_rows = 4096;
constexpr std::size_t rows_for_a_pattern = 8;  ///< Fewer may count up or keep a sign by chance.

/// What the first rows of a column look like.
struct ColumnSample {
  std::string number;
  std::vector<double> values;

  [[nodiscard]] bool is_constant() const {
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
  }
  [[nodiscard]] double range() const {
    const auto [least, most] = std::ranges::minmax(values);
    return most - least;
  }
  [[nodiscard]] bool has_negative() const {
    return std::ranges::any_of(values, [](double value) { return value < 0; });
  }
  [[nodiscard]] bool counts_up() const { return counts_up_over(rows_for_a_pattern); }
  [[nodiscard]] bool counts_up_over(std::size_t rows) const {
    const auto skips = [](double a, double b) { return b != a + 1; };
    return values.size() >= rows && std::ranges::adjacent_find(values, skips) == values.end();
  }
  [[nodiscard]] bool may_be_masses() const {
    if (!std::ranges::all_of(values, [](double value) { return value > 0; })) return false;
    const bool may_be_ids =
        values.size() >= rows_for_a_pattern &&
        std::ranges::all_of(values, [](double x) { return x == std::floor(x) && x < 0x1p53; }) &&
        std::set(values.begin(), values.end()).size() == values.size();
    return !may_be_ids;
  }
};

/// The components of a vector take both signs, or none of them does.
bool look_like_vectors(std::span<const ColumnSample> columns) {
  for (std::size_t first = 0; first < columns.size(); first += 3) {
    std::set<bool> signs;
    for (const ColumnSample& column : columns.subspan(first, 3)) {
      if (!column.is_constant()) signs.insert(column.has_negative());
    }
    if (signs.size() > 1 && columns.front().values.size() >= rows_for_a_pattern) return false;
  }
  return true;
}

/// The largest ratio between the ranges of one vector's components. Unlike their signs, it does not
/// depend on where the system lies or how it moves.
double unevenness(std::span<const ColumnSample> columns) {
  double ratio = 1;
  for (std::size_t first = 0; first < columns.size(); first += 3) {
    for (const ColumnSample& a : columns.subspan(first, 3)) {
      for (const ColumnSample& b : columns.subspan(first, 3)) {
        if (!b.is_constant()) ratio = std::max(ratio, a.range() / b.range());
      }
    }
  }
  return ratio;
}

/// The reading in which the first or the last column holds the masses.
struct MassReading {
  const ColumnSample& masses;
  std::span<const ColumnSample> vectors;

  [[nodiscard]] bool is_far_likelier_than(const MassReading& other) const {
    if (!masses.may_be_masses() || masses.values.size() < rows_for_a_pattern) return false;
    if (masses.is_constant() != other.masses.is_constant()) return masses.is_constant();
    return 3 * unevenness(vectors) < unevenness(other.vectors);
  }

  /// Components of different signs are those of a system off the centre, unless the other end is
  /// as good a reading: it may hold masses too, or a potential after the vectors.
  [[nodiscard]] bool fits_beside(const MassReading& other) const {
    if (!masses.may_be_masses()) return false;
    if (look_like_vectors(vectors)) return true;
    return !other.masses.may_be_masses() &&
           (!look_like_vectors(other.vectors) || is_far_likelier_than(other));
  }
};

std::string take(std::vector<ColumnSample>& columns, bool first) {
  const auto column = first ? columns.begin() : columns.end() - 1;
  std::string number = column->number;
  columns.erase(column);
  return number;
}

/// Sets `is_doubtful` if the signs speak for one end and the sizes for the other.
std::optional<std::string> take_masses(std::vector<ColumnSample>& columns, bool& is_doubtful) {
  const std::span<const ColumnSample> all(columns);
  const MassReading front{all.front(), all.subspan(1)};
  const MassReading back{all.back(), all.first(all.size() - 1)};
  bool first = front.fits_beside(back);
  bool last = back.fits_beside(front);
  if (first == last) {
    first = front.masses.may_be_masses() && front.masses.is_constant();
    last = back.masses.may_be_masses() && back.masses.is_constant();
  }
  if (first == last) return std::nullopt;
  is_doubtful = first ? back.is_far_likelier_than(front) : front.is_far_likelier_than(back);
  return take(columns, first);
}

[[noreturn]] void refuse_as_ambiguous(const ColumnSource& source, std::size_t width) {
  refuse(
      "{}: ambiguous: the {} columns have no titles, and their values do not show which is which; "
      "add titles such as x y z vx vy vz mass, or give their numbers, as in input.position = "
      "[\"2\", \"3\", \"4\"] and input.mass = \"1\"",
      source.where, width);
}

}  // namespace

InputConfig infer_columns(const ColumnSource& source, std::size_t width, InputConfig input,
                          Remarks& remarks) {
  constexpr std::size_t most_columns = 8;
  if (width > most_columns) refuse_as_ambiguous(source, width);
  std::vector<ColumnSample> open;
  for (const TableEntry& entry : std::span(source.table.entries).first(width)) {
    const std::string& number = entry.dataset;
    if (number == input.mass || number == input.id ||
        std::ranges::count(input.velocity, number) > 0) {
      continue;
    }
    if (source.is_vector(entry)) refuse_as_ambiguous(source, width);
    const NumberArray array = source.column(entry, PlainField::position);
    const auto values =
        read_tile<double>(*open_reader(array), 0, std::min(array.rows, sample_rows));
    open.push_back({number, {values.begin(), values.end()}});
  }
  const std::size_t unnamed = open.size();
  if (unnamed > 3 && unnamed % 3 != 0 && !input.id &&
      open.front().counts_up() != open.back().counts_up()) {
    input.id = take(open, open.front().counts_up());
  }
  bool masses_count_up = false;  // In too few rows to be sure that they are ids.
  bool may_be_other_end = false;
  if (open.size() > 3 && open.size() % 3 == 1 && !input.mass) {
    const std::vector<ColumnSample> before = open;
    input.mass = take_masses(open, may_be_other_end);
    masses_count_up = std::ranges::any_of(before, [&](const ColumnSample& column) {
      return column.number == input.mass && column.counts_up_over(2);
    });
  }
  if (open.size() != 3 && open.size() != 6) refuse_as_ambiguous(source, width);
  input.position = {open[0].number, open[1].number, open[2].number};
  std::string reading = fmt::format("x, y, z in columns {} to {}", open[0].number, open[2].number);
  if (open.size() == 6 && input.velocity.empty()) {
    input.velocity = {open[3].number, open[4].number, open[5].number};
    reading += fmt::format(", vx, vy, vz in {} to {}", open[3].number, open[5].number);
  }
  if (input.mass) reading += ", the mass in " + *input.mass;
  if (input.id) reading += ", the id in " + *input.id;
  remarks.note("assumed: {}", reading);
  if (std::ranges::any_of(open, &ColumnSample::counts_up) || masses_count_up || may_be_other_end) {
    remarks.doubt(
        "{}: the columns have no titles and would be read as {}, but {}; "
        "give their numbers with input.position, input.velocity, input.mass and input.id",
        source.where, reading,
        may_be_other_end ? "the masses may be at the other end" : "one counts up like an id");
  }
  return input;
}

}  // namespace gpusim
