#include "io/input/units/hdf5_units.hpp"

#include <cmath>

#include <fmt/format.h>

#include "io/text/words.hpp"

namespace gpusim {
namespace {

std::optional<double> first_number(const hdf5::Object& owner,
                                   std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (owner.has_attribute(name)) return owner.number(name);
  }
  return std::nullopt;
}

StatedUnit from_factor(std::string text, const PhysicalUnit& unit, double usual_cgs = 0) {
  if (!(std::isnormal(unit.cgs) && unit.cgs > 0)) return {std::move(text)};
  return {std::move(text), unit, usual_cgs};
}

}  // namespace

std::optional<std::string> find_attribute(const hdf5::Object& owner,
                                          std::initializer_list<std::string_view> plain_names) {
  for (const std::string& name : owner.attribute_names()) {
    if (is_one_of(plain_name(name), plain_names)) return name;
  }
  return std::nullopt;
}

std::optional<StatedUnit> read_own_unit(const hdf5::Object& owner, const UnitPowers& powers,
                                        const UnitSymbols& symbols) {
  if (const std::optional<double> factor = owner.number("unitSI")) {
    const double si = std::pow(100, powers[0]) * std::pow(1000, powers[1]);
    return from_factor(fmt::format("unitSI = {:.9g}", *factor), {*factor * si, powers}, si);
  }
  const std::optional<double> factor =
      first_number(owner, {"to_cgs", "CGSConversionFactor", "CGS conversion factor",
                           "Conversion factor to CGS (not including cosmological corrections)"});
  if (factor && *factor != 0) {  // AREPO writes 0 where it knows none.
    const double a_power = read_exponent_of_a(owner).value_or(0);
    return from_factor(fmt::format("{:.9g} cgs", *factor),
                       {*factor, powers, read_exponent_of_h(owner).value_or(0),
                        powers == velocity_powers && a_power == 0.5 ? a_power : 0});
  }
  const std::optional<std::string> name = find_attribute(owner, {"unit", "units", "bunit"});
  if (!name) return std::nullopt;
  const std::vector<std::string> texts = owner.texts(*name);
  if (texts.empty()) {
    const std::vector<double> numbers = owner.numbers(*name);
    if (numbers.empty()) return std::nullopt;
    return StatedUnit{fmt::format("{}", numbers.front())};
  }
  const bool all_alike = std::equal(texts.begin() + 1, texts.end(), texts.begin());
  return all_alike ? parse_unit(texts.front(), symbols) : StatedUnit{listed(texts)};
}

std::optional<double> read_exponent_of_a(const hdf5::Object& dataset) {
  return first_number(dataset, {"a_scaling", "a-scale exponent", "aexp-scale-exponent"});
}

std::optional<double> read_exponent_of_h(const hdf5::Object& dataset) {
  return first_number(dataset, {"h_scaling", "h-scale exponent", "h-scale-exponent"});
}

}  // namespace gpusim
