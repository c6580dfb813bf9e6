#include "io/report/notation.hpp"

#include <cmath>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "io/cgs.hpp"
#include "io/report/html.hpp"

namespace gpusim::html {
namespace {

constexpr double kYear = 3.15576e7;                   // s
constexpr double kAstronomicalUnit = 1.495978707e13;  // cm

/// A unit without a name is given as a multiple of the next below it.
std::string length_name(double centimetres) {
  for (const auto& [name, size] : {std::pair{"Gpc", 1e3 * cgs::megaparsec},
                                   {"Mpc", cgs::megaparsec},
                                   {"kpc", cgs::kiloparsec},
                                   {"pc", cgs::parsec},
                                   {"au", kAstronomicalUnit},
                                   {"km", cgs::kilometre},
                                   {"m", 100.0},
                                   {"cm", 1.0}}) {
    if (std::abs(centimetres / size - 1) < 1e-3) return name;
    if (centimetres > size) return fmt::format("{} {}", number(centimetres / size), name);
  }
  return number(centimetres) + " cm";
}

/// The name of a unit of time near this one, and how many of that it is.
std::pair<std::string, double> time_unit(double seconds) {
  for (const auto& [name, years] : {std::pair{"Gyr", 1e9}, {"Myr", 1e6}}) {
    if (seconds > 0.05 * years * kYear) return {name, seconds / (years * kYear)};
  }
  if (seconds > 0.001 * kYear) return {"yr", seconds / kYear};
  return {"s", seconds};
}

}  // namespace

std::string with_unit(std::string_view quantity, std::string_view unit) {
  return fmt::format("{} [{}]", quantity, unit);
}

Notation::Notation(const Universe& universe) : comoving(universe.cosmology.has_value()) {
  if (!universe.units) return;
  const CgsUnits& units = *universe.units;
  const std::string over_h = comoving ? "/h" : "";
  length = length_name(units.length_cm) + over_h;
  mass = "Msun" + over_h;
  mass_factor = units.mass_g / cgs::solar_mass;
  energy = mass + " km²/s²";
  energy_factor = mass_factor * std::pow(units.velocity_cm_per_s / cgs::kilometre, 2);
  if (!comoving) std::tie(time, time_factor) = time_unit(units.length_cm / units.velocity_cm_per_s);
}

std::string Notation::length_to(int power) const {
  if (!has_units() || power == 1) return length;
  const bool is_multiple = length.find(' ') != std::string::npos;
  if (comoving && power < 0 && !is_multiple) {
    const std::string inverse = "h/" + length.substr(0, length.size() - 2);
    return power == -1 ? inverse : fmt::format("({}){}", inverse, superscript(-power));
  }
  return (comoving || is_multiple ? fmt::format("({})", length) : length) + superscript(power);
}

std::string Notation::surface_density() const {
  if (!has_units()) return kCodeUnits;
  return fmt::format("{} / {}", comoving ? "(" + mass + ")" : mass, length_to(2));
}

std::string Notation::distance(double value) const {
  const bool is_multiple = has_units() && length.find(' ') != std::string::npos;
  return number(value) + (is_multiple ? " × " : " ") + length;
}

std::string Notation::moment(double run_time) const {
  if (comoving) return "z = " + number(std::round((1 / run_time - 1) * 1e4) / 1e4, 4);
  return "t = " + number(run_time * time_factor, 4) + (has_units() ? " " + time : "");
}

Axis Notation::wave_number_axis() const { return {with_unit("k", length_to(-1)), Scale::log}; }

Axis Notation::power_axis() const { return {with_unit("P(k)", length_to(3)), Scale::log}; }

Axis Notation::time_axis() const {
  return {comoving ? "scale factor a = 1 / (1 + z)" : with_unit("t", time)};
}

Axis Notation::mass_axis(std::string_view quantity) const {
  return {with_unit(quantity, mass), Scale::log};
}

Axis Notation::abundance_axis() const {
  return {with_unit("dn/dlog₁₀M", length_to(-3)), Scale::log};
}

}  // namespace gpusim::html
