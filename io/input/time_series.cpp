#include "io/input/time_series.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "io/input/fault.hpp"
#include "io/text/table_reader.hpp"
#include "io/text/unit.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

struct SeriesTitle {
  std::string name;
  std::optional<StatedUnit> unit;

  /// As "t [Gyr]", "t (Gyr)", "t/Gyr" or "t_Gyr".
  explicit SeriesTitle(std::string_view title) {
    std::size_t end = title.find_first_of("([/ ");
    const bool is_set_off = end != std::string_view::npos;
    if (!is_set_off) end = title.rfind('_');
    if (end != std::string_view::npos) {
      std::string_view rest = trimmed(title.substr(end + 1));
      if (rest.starts_with('[') || (rest.starts_with('(') && rest.ends_with(')')))
        rest.remove_prefix(1);
      if (rest.ends_with(']') || std::ranges::count(rest, ')') > std::ranges::count(rest, '('))
        rest.remove_suffix(1);
      if (is_set_off || rest.size() > 1) unit = parse_unit(rest);
      if (unit && !unit->value) unit.reset();
    }
    name = plain_name(is_set_off || unit ? title.substr(0, end) : title);
  }

  [[nodiscard]] bool is_time() const { return name == "t" || name == "time"; }
};

bool names_time(const Reading& titles, std::int64_t /*line*/) {
  return std::ranges::any_of(titles.words,
                             [](const std::string& word) { return SeriesTitle(word).is_time(); });
}

/// Those of the time and then of the values: by their titles, or else in their order.
std::vector<std::size_t> series_columns(const TableHead& head, TimeSeries::Of quantity,
                                        const std::string& where) {
  const std::vector<SeriesTitle> titles(head.titles.begin(), head.titles.end());
  std::vector<std::size_t> in_order;
  for (std::size_t i = head.has_index ? 1 : 0; i < titles.size(); ++i)
    in_order.insert(titles[i].is_time() ? in_order.begin() : in_order.end(), i);
  if (quantity == TimeSeries::Of::factor) {
    if (in_order.size() == 2) return in_order;
    refuse("{}: it has {} columns; each row must hold a time and a factor", where, in_order.size());
  }
  const bool is_position = quantity == TimeSeries::Of::position;
  std::vector<std::size_t> named{in_order.front()};
  for (const std::string axis : {"x", "y", "z"}) {
    const auto found = std::ranges::find_if(titles, [&](const SeriesTitle& title) {
      return is_position ? title.name == axis || title.name == "centre" + axis
                         : title.name == "a" + axis;
    });
    if (found != titles.end()) named.push_back(found - titles.begin());
  }
  if (named.size() == 4) return named;
  const char* wanted = is_position ? "t, x, y, z" : "t, ax, ay, az";
  for (const SeriesTitle& title : titles) {
    if (is_one_of(title.name, {"r", "phi", "theta", "ra", "dec"}))
      refuse("{}: it has a column '{}'; give the Cartesian {}", where, title.name, wanted);
  }
  // An orbit is often saved with its velocities.
  if (in_order.size() != 4 && !(is_position && in_order.size() == 7))
    refuse("{}: it has {} columns; each row must hold {}", where, in_order.size(), wanted);
  in_order.resize(4);
  return in_order;
}

/// What takes a column's numbers to the run's units.
double series_factor(const std::string& text, const UnitPowers& powers,
                     const std::optional<CgsUnits>& units, const std::string& where,
                     Remarks& remarks) {
  const std::optional<StatedUnit> unit = SeriesTitle(text).unit;
  if (!unit || !units || powers == UnitPowers{}) return 1;
  if (!unit->has(powers) || unit->value->h_power != 0)
    refuse("{}: the column '{}' has a unit of the wrong kind; correct or remove it", where, text);
  const double own = std::pow(units->length_cm, powers[0]) *
                     std::pow(units->length_cm / units->velocity_cm_per_s, powers[2]);
  const double factor = unit->value->cgs / own;
  if (std::abs(factor - 1) < 1e-9) return 1;
  remarks.note("converted: {}: the column '{}' times {:.9g}", where, text, factor);
  return factor;
}

}  // namespace

TimeSeries read_time_series(const std::filesystem::path& file, const std::string& key,
                            TimeSeries::Of quantity, const std::optional<CgsUnits>& units,
                            Remarks& remarks) {
  const std::string where = fmt::format("{}: {}", key, file.string());
  std::error_code error;
  std::ifstream stream(file, std::ios::binary);
  if (!is_regular_file(file, error) || !stream) refuse("{}: no such file can be read", where);
  TableReader reader(stream, where, {2, {"#", "!", "//"}, names_time, false});
  const TableHead& head = reader.head();
  if (head.first_row == 0) refuse("{}: it has no rows of numbers; it must be a text table", where);

  const std::vector<std::size_t> columns = series_columns(head, quantity, where);
  const UnitPowers powers = quantity == TimeSeries::Of::position       ? length_powers
                            : quantity == TimeSeries::Of::acceleration ? UnitPowers{1, 0, -2}
                                                                       : UnitPowers{};
  std::vector<double> factors;
  for (const std::size_t column : columns) {
    factors.push_back(series_factor(head.titles[column],
                                    factors.empty() ? UnitPowers{0, 0, 1} : powers, units, where,
                                    remarks));
  }

  TimeSeries series;
  std::vector<double>& times = series.times;
  while (const Cells* cells = reader.next_row()) {
    std::array<double, 4> row{};
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::string_view cell = (*cells)[columns[i]];
      row[i] = factors[i] * parse_cell(cell).value_or(NAN);
      if (!std::isfinite(row[i]))
        refuse("{}: line {}: '{}' is no finite number", where, reader.line(), cell.substr(0, 40));
    }
    const std::array values{row[1], row[2], row[3]};
    // A past and a future that were joined may both have the present.
    if (!times.empty() && row[0] == times.back() && values == series.values.back()) continue;
    if ((!times.empty() && row[0] == times.back()) ||
        (times.size() > 1 && (row[0] > times.back()) != (times[1] > times[0]))) {
      refuse("{}: line {}: t = {} follows {}; the times must be in order, with none twice", where,
             reader.line(), row[0], times.back());
    }
    times.push_back(row[0]);
    series.values.push_back(values);
  }
  if (times.size() < 2) refuse("{}: it needs rows for at least two times", where);
  if (times[0] > times[1]) {
    std::ranges::reverse(times);
    std::ranges::reverse(series.values);
  }
  return series;
}

}  // namespace gpusim
