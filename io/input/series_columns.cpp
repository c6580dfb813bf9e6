#include "io/input/series_columns.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/plain/preamble.hpp"
#include "io/text/unit.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

constexpr UnitPowers kTimePowers{0, 0, 1};

struct SeriesTitle {
  std::string text;
  std::string name;
  std::optional<StatedUnit> unit;
  SeriesColumn column{};

  /// As "t [Gyr]", "t (Gyr)", "t/Gyr" or "t_Gyr".
  explicit SeriesTitle(std::string_view title) : text(title) {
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
      // Only square brackets surely hold a unit.
      if (unit && !unit->value && !title.ends_with(']')) unit.reset();
    }
    name = plain_name(title.substr(0, unit ? end : title.find_first_of("([")));
  }

  [[nodiscard]] bool is_time() const { return name == "t" || name == "time"; }
};

using SeriesTitles = std::vector<SeriesTitle>;

/// One for each number of a row, with the time first.
SeriesTitles series_titles(const TableHead& head, const Cells& first_row,
                           const std::string& where) {
  const Preamble preamble = read_preamble(head, where);
  SeriesTitles all;
  for (std::size_t i = head.has_index ? 1 : 0; i < head.titles.size(); ++i) {
    SeriesTitle title(head.titles[i]);
    if (!title.unit) title.unit = parse_unit(preamble.units[i]);
    title.column.cell = i;
    if (vector_in(first_row[i]).empty()) {
      all.insert(title.is_time() ? all.begin() : all.end(), title);
      continue;
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      all.push_back(title);
      all.back().name += "xyz"[axis];
      all.back().column.component = axis;
    }
  }
  return all;
}

/// Three titles that differ only in a letter x, y or z.
struct TitledVector {
  std::string before, after;
  SeriesTitles titles;

  [[nodiscard]] bool is_usual(TimeSeries::Of quantity) const {
    return after.empty() &&
           (quantity == TimeSeries::Of::position ? is_one_of(before, {"", "centre"})
                                                 : is_one_of(before, {"a", "acc", "acceleration"}));
  }

  [[nodiscard]] bool may_be(TimeSeries::Of quantity) const {
    if (before.ends_with('v') || before.ends_with("vel") || before.ends_with("velocity") ||
        is_one_of(after, {"dot", "vel", "velocity"}))
      return false;
    const bool is_acceleration =
        before == "a" || before.starts_with("acc") || after == "ddot" || after.starts_with("acc");
    if (quantity == TimeSeries::Of::position) return !is_acceleration;
    return is_acceleration || !is_one_of(before, {"", "pos", "position", "centre", "center"});
  }
};

std::vector<TitledVector> titled_vectors(const SeriesTitles& all) {
  std::vector<TitledVector> vectors;
  for (const SeriesTitle& title : all) {
    const std::string& name = title.name;
    for (std::size_t at = name.find('x'); at != name.npos; at = name.find('x', at + 1)) {
      TitledVector vector{name.substr(0, at), name.substr(at + 1), {title}};
      for (const char axis : {'y', 'z'}) {
        const auto found =
            std::ranges::find(all, vector.before + axis + vector.after, &SeriesTitle::name);
        if (found != all.end()) vector.titles.push_back(*found);
      }
      if (vector.titles.size() == 3) vectors.push_back(vector);
    }
  }
  return vectors;
}

/// By their titles, or else in their order.
SeriesTitles vector_titles(const SeriesTitles& all, TimeSeries::Of quantity,
                           const std::string& where) {
  const bool is_position = quantity == TimeSeries::Of::position;
  const char* wanted = is_position ? "t, x, y, z" : "t, ax, ay, az";
  if (std::vector<TitledVector> vectors = titled_vectors(all); !vectors.empty()) {
    const auto usual =
        std::ranges::find_if(vectors, [&](const auto& each) { return each.is_usual(quantity); });
    if (usual != vectors.end()) return usual->titles;
    const std::string first = vectors.front().titles.front().text;
    std::erase_if(vectors, [&](const auto& each) { return !each.may_be(quantity); });
    if (vectors.size() == 1) return vectors.front().titles;
    if (vectors.empty()) {
      refuse("{}: its column '{}' is no {}; the titles must be {}", where, first,
             is_position ? "position" : "acceleration", wanted);
    }
    refuse("{}: it has both '{}' and '{}'; give the columns that you mean the titles {}", where,
           vectors[0].titles.front().text, vectors[1].titles.front().text, wanted);
  }
  for (const SeriesTitle& title : all) {
    if (is_one_of(title.name, {"r", "phi", "theta", "ra", "dec"}))
      refuse("{}: it has a column '{}'; give the Cartesian {}", where, title.name, wanted);
  }
  // An orbit is often saved with its velocities.
  if (all.size() != 4 && !(is_position && all.size() == 7))
    refuse("{}: it has {} columns; each row must hold {}", where, all.size(), wanted);
  return {all.begin() + 1, all.begin() + 4};
}

SeriesTitles factor_title(const SeriesTitles& all, const std::string& where) {
  if (all.size() != 2)
    refuse("{}: it has {} columns; each row must hold a time and a factor", where, all.size());
  const auto& [text, name, unit, column] = all[1];
  if (is_one_of(name, {"m", "mass", "mvir", "m200", "m200c", "r", "radius", "rs"}) ||
      (unit && unit->value && !unit->has({}))) {
    refuse(
        "{}: its column '{}' must be a factor on the potential, such as the mass divided by this "
        "table's `mass`; give it the title \"factor\", without a unit",
        where, text);
  }
  return {all[1]};
}

double run_unit_in_cgs(const CgsUnits& units, const UnitPowers& powers) {
  return std::pow(units.length_cm, powers[0]) *
         std::pow(units.length_cm / units.velocity_cm_per_s, powers[2]);
}

/// A comment such as "times in Myr" says that a column without a unit is not in the run's.
void check_series_comments(const TableHead& head, const UnitPowers& powers, const CgsUnits& units,
                           const std::string& where) {
  for (const HeadLine& line : head.above) {
    if (line.number == head.title_line) continue;
    std::string text = lower_case(line.body);
    std::ranges::replace_if(
        text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '/'; }, ' ');
    bool is_a_value = false;  // As in "the last 3 Gyr".
    for (const std::string& word : words_of(text, kBlanks)) {
      if (!std::exchange(is_a_value, parse_cell(word).has_value()) &&
          is_one_of(word, {"yr", "years", "kyr", "myr", "gyr", "au", "pc", "kpc", "mpc"})) {
        const std::optional<StatedUnit> unit = parse_unit(word);
        if (!unit || !unit->has(powers) ||
            std::abs(unit->value->cgs / run_unit_in_cgs(units, powers) - 1) < 1e-3)
          continue;
        refuse(
            "{}: line {} speaks of '{}', which is not the run's unit; give the columns titles such "
            "as \"t [Myr]\" and \"x [pc]\", or remove that line",
            where, line.number, word);
      }
    }
  }
}

double series_factor(const SeriesTitle& title, const UnitPowers& powers, const TableHead& head,
                     const std::optional<CgsUnits>& units, const std::string& where,
                     Remarks& remarks) {
  if (powers == UnitPowers{}) return 1;
  if (!title.unit || plain_name(title.unit->text).starts_with("code")) {
    if (units && !title.unit) check_series_comments(head, powers, *units, where);
    return 1;
  }
  const StatedUnit& unit = *title.unit;
  const std::string column = fmt::format(
      "the column '{}'", title.text.empty() ? std::to_string(title.column.cell + 1) : title.text);
  if (!unit.has(powers) || unit.value->h_power != 0) {
    refuse("{}: {} has the unit '{}', which is {}; correct or remove it", where, column, unit.text,
           unit.value ? "of the wrong kind" : "not understood");
  }
  if (!units) {
    refuse(
        "{}: {} is in {}, and the run has no units to convert it to; give units.length, units.mass "
        "and units.velocity, or remove the table's units if they are the run's",
        where, column, unit.text);
  }
  const double factor = unit.value->cgs / run_unit_in_cgs(*units, powers);
  if (std::abs(factor - 1) < 1e-9) return 1;
  remarks.note("converted: {}: {} times {:.9g}", where, column, factor);
  return factor;
}

}  // namespace

bool names_time(const Reading& titles, std::int64_t /*line*/) {
  return std::ranges::any_of(titles.words,
                             [](const std::string& word) { return SeriesTitle(word).is_time(); });
}

std::vector<SeriesColumn> find_series_columns(const TableHead& head, const Cells& first_row,
                                              TimeSeries::Of quantity,
                                              const std::optional<CgsUnits>& units,
                                              const std::string& where, Remarks& remarks) {
  const SeriesTitles all = series_titles(head, first_row, where);
  const SeriesTitle& time = all.front();
  if (time.name.find("look") != std::string::npos || time.name.starts_with("snap") ||
      is_one_of(time.name, {"redshift", "z", "a", "scalefactor", "step"})) {
    refuse("{}: its column '{}' is not the run's time; give that, with the title t", where,
           time.text);
  }
  SeriesTitles titles = quantity == TimeSeries::Of::factor ? factor_title(all, where)
                                                           : vector_titles(all, quantity, where);
  titles.insert(titles.begin(), time);
  const UnitPowers powers = quantity == TimeSeries::Of::position       ? length_powers
                            : quantity == TimeSeries::Of::acceleration ? UnitPowers{1, 0, -2}
                                                                       : UnitPowers{};
  std::vector<SeriesColumn> columns;
  for (SeriesTitle& title : titles) {
    title.column.factor =
        series_factor(title, columns.empty() ? kTimePowers : powers, head, units, where, remarks);
    columns.push_back(title.column);
  }
  return columns;
}

}  // namespace gpusim
