#include "io/config/unit_names.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/text/unit.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {

std::optional<double> read_unit(KeyReader& keys, const std::string& key, Dimension dimension) {
  const Item* given = keys.item(key);
  if (given == nullptr) return std::nullopt;
  const auto* text = std::get_if<std::string>(&given->value);
  if (text == nullptr) return keys.number(key, Range::above(0));

  // In the order of Dimension.
  const std::vector<std::string> usual_names[] = {
      {"cm", "m", "km", "au", "pc", "kpc", "Mpc", "Gpc"},
      {"g", "kg", "Msun"},
      {"cm/s", "m/s", "km/s"}};
  constexpr UnitPowers powers[] = {length_powers, mass_powers, velocity_powers};
  const auto index = static_cast<std::size_t>(dimension);
  const std::string_view spelled = trimmed(*text);
  const std::optional<StatedUnit> unit = parse_unit(spelled);
  if (unit && unit->has(powers[index]) && unit->value->a_power == 0 &&
      (unit->value->h_power == 0 ||
       (unit->value->h_power == -1 && powers[index] != velocity_powers))) {
    return unit->value->cgs;
  }
  const std::optional<double> factor = parse_number(spelled.substr(0, spelled.find_first_of(" *")));
  if (factor && !(*factor > 0 && std::isfinite(*factor))) {
    keys.document().fail(key, "must be positive and finite");
  }
  const std::string_view name = spelled.substr(spelled.find_last_of(" *") + 1);
  keys.document().fail(
      key, fmt::format("unknown unit {}; did you mean {}? (choices: {}, each with an optional "
                       "factor before it, or a number in cgs)",
                       in_quotes(*text), in_quotes(nearest_word(name, usual_names[index])),
                       fmt::join(usual_names[index], ", ")));
}

}  // namespace gpusim::config
