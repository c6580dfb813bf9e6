#include "io/text/unit.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "io/cgs.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

constexpr std::size_t longest_unit = 400;  ///< In characters. It also bounds the recursion.

UnitSymbols make_known_units() {
  constexpr UnitPowers time{0, 0, 1};
  constexpr double year = 3.15576e7;
  UnitSymbols known;
  const auto add = [&](std::initializer_list<std::string> names, const PhysicalUnit& unit) {
    for (const std::string& name : names) known[name] = unit;
  };
  add({"cm", "centimeter", "centimetre"}, {1, length_powers});
  add({"m", "meter", "metre"}, {100, length_powers});
  add({"km", "kilometer", "kilometre"}, {cgs::kilometre, length_powers});
  add({"rsun", "rsol", "solrad"}, {6.957e10, length_powers});
  add({"au"}, {1.495978707e13, length_powers});
  add({"ly", "lyr", "lightyear"}, {9.4607304725808e17, length_powers});
  add({"milliparsec"}, {1e-3 * cgs::parsec, length_powers});
  add({"pc", "parsec"}, {cgs::parsec, length_powers});
  add({"kpc", "kiloparsec"}, {cgs::kiloparsec, length_powers});
  add({"mpc", "megaparsec"}, {cgs::megaparsec, length_powers});
  add({"gpc"}, {1e3 * cgs::megaparsec, length_powers});
  for (const std::string name : {"cm", "m", "km", "au", "pc", "kpc", "mpc", "gpc"}) {
    const PhysicalUnit comoving{known[name].cgs, length_powers, 0, 1};
    add({name + "cm"}, comoving);
    if (name.ends_with("pc")) add({"c" + name}, comoving);
  }
  add({"g", "gram"}, {1, mass_powers});
  add({"kg", "kilogram"}, {1000, mass_powers});
  add({"mearth", "earthmass"}, {5.9722e27, mass_powers});
  add({"mjup", "mjupiter", "jupitermass"}, {1.89813e30, mass_powers});
  add({"msun", "msol", "msolar", "modot", "solmass", "solarmass", "solarmasses"},
      {cgs::solar_mass, mass_powers});
  add({"s", "sec", "second"}, {1, time});
  add({"hr", "hour"}, {3600, time});
  add({"d", "day"}, {86400, time});
  add({"yr", "year"}, {year, time});
  add({"kyr"}, {1e3 * year, time});
  add({"myr"}, {1e6 * year, time});
  add({"gyr"}, {1e9 * year, time});
  add({"kms", "kmps"}, {cgs::kilometre, velocity_powers});
  add({"h", "littleh"}, {1, {}, 1, 0});
  add({"a", "comoving"}, {1, {}, 0, 1});
  return known;
}

const UnitSymbols& known_units() {
  static const UnitSymbols known = make_known_units();
  return known;
}

/// Spells out the SI prefixes that only their letter case tells apart, as in Mm and mm.
std::string with_prefixes_as_factors(std::string_view text) {
  constexpr std::string_view prefixes = "numckMGT";
  constexpr std::array<std::string_view, 8> factors = {"1e-9", "1e-6", "1e-3", "1e-2",
                                                       "1e3",  "1e6",  "1e9",  "1e12"};
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
  std::string result;
  while (!text.empty()) {
    const auto letters = std::ranges::find_if_not(text, is_letter) - text.begin();
    const std::string_view word = text.substr(0, letters > 0 ? letters : 1);
    const std::size_t prefix = prefixes.find(word.front());
    if (prefix != prefixes.npos && !known_units().contains(lower_case(word)) &&
        is_one_of(word.substr(1), {"m", "pc", "lyr", "AU", "g", "s", "yr"})) {
      result.append("(").append(factors[prefix]).append(" ").append(word.substr(1)).append(")");
    } else {
      result += word;
    }
    text.remove_prefix(word.size());
  }
  return result;
}

/// Lower case, with one spelling for each operator and for AMUSE's and LaTeX's names.
std::string normalised(std::string_view given) {
  std::string text = lower_case(with_prefixes_as_factors(plain_signs(std::string(given))));
  constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"system.get('s.i.').base('length')", "m"},
      {"system.get('s.i.').base('mass')", "kg"},
      {"system.get('s.i.').base('time')", "s"},
      {"_{\\odot}", "sun"},
      {"\\mathrm", ""},
      {"\\rm", ""},
      {"\\,", " "},
      {"\\", ""},
      {"$", ""},
      {"_", ""},
      {"solar mass", "solarmass"},
      {" per ", "/"},
      {"**", "^"},
      {"{", "("},
      {"}", ")"},
      {"[", "("},
      {"]", ")"}};
  for (const auto& [old, with] : spellings) replace_all(text, old, with);
  return text;
}

/// product = power { ["*" | "." | "/"] power };  power = (number | name | "(" product ")")
/// [exponent]
class UnitParser {
 public:
  UnitParser(std::string_view text, const UnitSymbols& symbols) : rest_(text), symbols_(symbols) {}

  std::optional<PhysicalUnit> parse() {
    const PhysicalUnit unit = product();
    if (failed_ || !rest_.empty() || !std::isnormal(unit.cgs) || unit.cgs < 0) return std::nullopt;
    return unit;
  }

 private:
  bool take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[nodiscard]] bool next_is(std::string_view letters) const {
    return !rest_.empty() && letters.find(rest_.front()) != letters.npos;
  }

  PhysicalUnit product() {
    PhysicalUnit unit = power();
    while (take("") && !failed_ && !rest_.empty() && !next_is(")")) {
      const bool divides = take("/");
      if (!divides && !take("*")) take(".");
      unit = unit.times(power(), divides ? -1 : 1);
    }
    return unit;
  }

  PhysicalUnit power() {
    const PhysicalUnit base = take("sqrt") ? PhysicalUnit{}.times(operand(), 0.5) : operand();
    // "s-1" and "10+10" have no operator.
    if (!next_is("+-0123456789") && !take("^")) return base;
    if (!take("(")) return PhysicalUnit{}.times(base, number());
    double exponent = number();
    if (take("/")) exponent /= number();
    failed_ |= !take(")");
    return PhysicalUnit{}.times(base, exponent);
  }

  PhysicalUnit operand() {
    if (take("(")) {
      const PhysicalUnit inner = product();
      failed_ |= !take(")");
      return inner;
    }
    if (next_is("0123456789.")) return {number()};
    const std::string name(rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz")));
    rest_.remove_prefix(name.size());
    const UnitSymbols& known = known_units();
    if (symbols_.contains(name)) return symbols_.at(name);
    if (known.contains(name)) return known.at(name);
    const bool is_plural = name.size() > 3 && name.ends_with('s');
    const auto singular = known.find(is_plural ? name.substr(0, name.size() - 1) : "");
    failed_ |= singular == known.end();
    return failed_ ? PhysicalUnit{} : singular->second;
  }

  double number() {
    take("+");
    double value = 1;
    const auto [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    failed_ |= error != std::errc() || !std::isfinite(value);
    rest_.remove_prefix(stop - rest_.data());
    return value;
  }

  std::string_view rest_;
  const UnitSymbols& symbols_;
  bool failed_ = false;
};

bool denies_a_unit(std::string_view text) {
  const std::string plain = plain_name(text);
  // AMUSE's N-body units, unless a factor stands before them.
  const bool is_generic =
      plain.starts_with("systemgetgeneric") || plain.starts_with("systemgetnbody");
  return is_generic || is_one_of(plain, {"", "1", "none", "null", "na", "dimensionless", "unitless",
                                         "nbody", "nbodyunits", "henon", "nosystemgetnone"});
}

}  // namespace

PhysicalUnit PhysicalUnit::times(const PhysicalUnit& other, double power) const {
  PhysicalUnit unit = *this;
  unit.cgs = power < 0 ? cgs / std::pow(other.cgs, -power) : cgs * std::pow(other.cgs, power);
  for (std::size_t i = 0; i < powers.size(); ++i) unit.powers[i] += power * other.powers[i];
  unit.h_power += power * other.h_power;
  unit.a_power += power * other.a_power;
  return unit;
}

bool may_mean_milliparsec(const StatedUnit& unit) {
  return unit.value && unit.value->h_power == 0 && unit.value->a_power == 0 &&
         unit.text.find("mpc") != std::string::npos;
}

std::optional<StatedUnit> parse_unit(std::string_view text, const UnitSymbols& symbols) {
  if (text.size() > longest_unit) return StatedUnit{std::string(text.substr(0, 40)) + "..."};
  if (denies_a_unit(text)) return std::nullopt;
  const std::string spelled = normalised(text);
  return StatedUnit{std::string(text), UnitParser(spelled, symbols).parse()};
}

}  // namespace gpusim
