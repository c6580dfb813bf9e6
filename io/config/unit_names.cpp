#include "io/config/unit_names.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/cgs.hpp"
#include "io/config/words.hpp"

namespace gpusim::config {
namespace {

struct NamedUnit {
  Dimension dimension;
  std::string_view name;
  double in_cgs;
};

constexpr auto named_units = std::to_array<NamedUnit>({
    {Dimension::length, "cm", 1},
    {Dimension::length, "m", 1e2},
    {Dimension::length, "km", cgs::kilometre},
    {Dimension::length, "au", 1.495978707e13},
    {Dimension::length, "pc", cgs::parsec},
    {Dimension::length, "kpc", cgs::kiloparsec},
    {Dimension::length, "Mpc", cgs::megaparsec},
    {Dimension::length, "Gpc", 1e3 * cgs::megaparsec},
    {Dimension::mass, "g", 1},
    {Dimension::mass, "kg", 1e3},
    {Dimension::mass, "Msun", cgs::solar_mass},
    {Dimension::velocity, "cm/s", 1},
    {Dimension::velocity, "m/s", 1e2},
    {Dimension::velocity, "km/s", cgs::kilometre},
});

double named_unit(const Document& document, const std::string& key, const std::string& text,
                  Dimension dimension) {
  const std::string lower = lower_case(trimmed(text));
  double factor = 1;
  const char* const end = lower.data() + lower.size();
  const char* const after_factor = std::from_chars(lower.data(), end, factor).ptr;
  std::string_view name = trimmed({after_factor, end});
  if (name.starts_with('*')) name = trimmed(name.substr(1));
  if (name.ends_with("/h")) name = trimmed(name.substr(0, name.size() - 2));

  std::vector<std::string> names;
  for (const NamedUnit& unit : named_units) {
    if (unit.dimension != dimension) continue;
    if (lower_case(unit.name) == name) {
      const double value = factor * unit.in_cgs;
      if (!std::isfinite(value) || value <= 0) document.fail(key, "must be positive and finite");
      return value;
    }
    names.emplace_back(unit.name);
  }
  document.fail(key, fmt::format("unknown unit {}; did you mean {}? (choices: {}, each with an "
                                 "optional factor before it, or a number in cgs)",
                                 in_quotes(text), in_quotes(nearest_word(name, names)),
                                 fmt::join(names, ", ")));
}

}  // namespace

std::optional<double> read_unit(KeyReader& keys, const std::string& key, Dimension dimension) {
  const Item* given = keys.item(key);
  if (given == nullptr) return std::nullopt;
  if (const auto* text = std::get_if<std::string>(&given->value)) {
    return named_unit(keys.document(), key, *text, dimension);
  }
  return keys.number(key, Range::above(0));
}

}  // namespace gpusim::config
