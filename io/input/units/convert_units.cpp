#include "io/input/units/convert_units.hpp"

#include <algorithm>
#include <cmath>

#include "io/cgs.hpp"
#include "io/input/fault.hpp"
#include "io/input/storage/derived_arrays.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

/// Programs differ by this much in their parsec and their solar mass.
constexpr double same_unit_tolerance = 1e-3;

struct BaseUnit {
  std::string_view name;
  UnitPowers powers;
  double CgsUnits::*value;
  std::optional<double> UnitsConfig::*key;
  double usual_cgs;
  std::string_view usual_name;
};

constexpr BaseUnit length{
    "length", length_powers, &CgsUnits::length_cm, &UnitsConfig::length_cm, cgs::megaparsec, "Mpc"};
constexpr BaseUnit mass{
    "mass",     mass_powers, &CgsUnits::mass_g, &UnitsConfig::mass_g, 1e10 * cgs::solar_mass,
    "1e10 Msun"};
constexpr BaseUnit velocity{
    "velocity",     velocity_powers, &CgsUnits::velocity_cm_per_s, &UnitsConfig::velocity_cm_per_s,
    cgs::kilometre, "km/s"};

std::vector<NumberArray*> arrays_of(ParticleFile& file, const BaseUnit& base) {
  std::vector<NumberArray*> arrays;
  for (ParticleBlock& block : file.blocks) {
    if (&base != &mass) {
      for (NumberArray& array : &base == &length ? block.position : block.velocity) {
        arrays.push_back(&array);
      }
    } else if (block.mass) {
      arrays.push_back(&*block.mass);
    }
  }
  return arrays;
}

bool is_understood(const NumberArray& array, const BaseUnit& base) {
  if (!array.unit || !array.unit->has(base.powers)) return false;
  const double a_power = array.unit->value->a_power;
  return a_power == 0 || a_power == (&base == &length ? 1 : &base == &velocity ? 0.5 : 0);
}

std::optional<StatedUnit> first_unit(ParticleFile& file, const BaseUnit& base) {
  for (const NumberArray* array : arrays_of(file, base)) {
    if (is_understood(*array, base)) return array->unit;
  }
  return std::nullopt;
}

class UnitConversion {
 public:
  UnitConversion(ParticleFile& file, const UnitTarget& target, Remarks& remarks)
      : file_(file), facts_(file.facts), target_(target), keys_(target.keys), remarks_(remarks) {}

  void run() {
    for (const BaseUnit* base : {&length, &velocity}) settle_mpc(*base);
    for (const BaseUnit* base : {&length, &mass, &velocity}) check_understood(*base);
    const std::optional<StatedUnit> of_length = first_unit(file_, length);
    const std::optional<StatedUnit> of_mass = first_unit(file_, mass);
    if (!of_length && !of_mass && !first_unit(file_, velocity)) return check_nothing_is_unread();
    if (target_.comoving) {
      h_power_ = facts_.per_h ? -1 : 0;
    } else if (!facts_.unit_scale_factor && (of_length || of_mass)) {
      h_power_ =
          (of_length ? of_length : of_mass)->value->h_power;  // G is the same in units of 1/h.
    }

    const double by_length = convert(length);
    const double by_mass = convert(mass);
    const double by_velocity = convert(velocity);
    if (facts_.units) return;
    const double by_box = facts_.box_unit ? factor(*facts_.box_unit, length) : by_length;
    for (double& side : facts_.box_sides) side *= by_box;
    for (ParticleBlock& block : file_.blocks) {
      if (block.common_mass) *block.common_mass *= by_mass;
    }
    if (facts_.gravitational_constant) {
      *facts_.gravitational_constant *= by_length * by_velocity * by_velocity / by_mass;
    }
    if (facts_.hubble_constant) *facts_.hubble_constant *= by_velocity / by_length;
    const bool is_whole = units_.length_cm > 0 && units_.mass_g > 0 && units_.velocity_cm_per_s > 0;
    if (!is_whole && (keys_.gravitational_constant || facts_.gravitational_constant)) return;
    for (const BaseUnit* base : {&length, &mass, &velocity}) assume_if_lacking(*base);
    facts_.units = units_;
  }

 private:
  [[nodiscard]] bool config_has_base_units() const {
    return keys_.length_cm || keys_.mass_g || keys_.velocity_cm_per_s;
  }

  void check_nothing_is_unread() const {
    if (facts_.unread_units.empty() || config_has_base_units()) return;
    if (keys_.gravitational_constant || facts_.gravitational_constant) return;
    refuse("{} speaks of units, but no column has one; give [units], or titles such as \"x [kpc]\"",
           facts_.unread_units);
  }

  /// Only the config's unit of length can say which of the two it is.
  void settle_mpc(const BaseUnit& base) {
    const auto config_has = [&](double cm) {
      return std::abs(keys_.length_cm.value_or(0) / cm - 1) <= same_unit_tolerance;
    };
    for (NumberArray* array : arrays_of(file_, base)) {
      if (!array->unit || !may_mean_milliparsec(*array->unit)) continue;
      if (config_has(1e-3 * cgs::parsec)) {
        array->unit->value->cgs *= 1e-9;
      } else if (!config_has(cgs::megaparsec)) {
        remarks_.doubt(
            "{}: mpc may be a milliparsec, and would be read as Mpc; spell it so in the file, or "
            "set units.length to \"Mpc\" or \"milliparsec\"",
            file_.pieces.front().string());
      }
    }
  }

  void check_understood(const BaseUnit& base) {
    const std::vector<NumberArray*> arrays = arrays_of(file_, base);
    for (const NumberArray* array : arrays) {
      if (!array->unit || is_understood(*array, base)) continue;
      const std::string& text = array->unit->text;
      const std::string fault =
          fmt::format("{}: the unit '{}' is not understood as a {}", array->where, text, base.name);
      const auto differs = [&](const NumberArray* other) {
        return other->unit && other->unit->text != text;
      };
      if (facts_.units) {
        // Such a name stands for the header's unit.
        if (plain_name(text).starts_with("code") || plain_name(text).starts_with("internal"))
          continue;
        remarks_.doubt("{}; input.convert_units = false takes the header's", fault);
      } else if (std::ranges::any_of(arrays, differs)) {
        refuse("{}, and differs from that of the other components", fault);
      } else if (keys_.*base.key || keys_.gravitational_constant) {
        remarks_.warn("{}; the numbers are taken to be in the config's units", fault);
      } else {
        refuse("{}; say what it is with units.{}, or give units.G", fault, base.name);
      }
    }
  }

  /// What takes a value in `stated` to the run's unit.
  [[nodiscard]] double factor(const StatedUnit& stated, const BaseUnit& base) const {
    const PhysicalUnit& unit = *stated.value;
    double ratio = unit.cgs / units_.*base.value;
    if (std::abs(ratio - 1) <= same_unit_tolerance) ratio = 1;
    if (const double power = unit.h_power - (&base == &velocity ? 0 : h_power_); power != 0) {
      if (!target_.h) {
        refuse("{}: the unit '{}' has another power of h than the rest, and h is not known",
               file_.pieces.front().string(), stated.text);
      }
      ratio *= std::pow(*target_.h, power);
    }
    if (const std::optional<double> a = facts_.unit_scale_factor) {
      ratio *= std::pow(*a, unit.a_power - (target_.comoving && &base == &length ? 1 : 0));
    }
    if (!std::isnormal(ratio)) {
      refuse("{}: the unit '{}' is out of range", file_.pieces.front().string(), stated.text);
    }
    return ratio;
  }

  /// Returns the factor of the first array, which the arrays without a unit share.
  double convert(const BaseUnit& base) {
    const std::optional<StatedUnit> first = first_unit(file_, base);
    double& chosen = units_.*base.value;
    chosen = facts_.units ? (*facts_.units).*base.value : (keys_.*base.key).value_or(0);
    if (!first) return 1;
    // A G without base units was worked out for the numbers as they are stored.
    const bool takes_usual = first->usual_cgs > 0 && !keys_.gravitational_constant;
    if (chosen == 0) chosen = takes_usual ? first->usual_cgs : first->value->cgs;
    for (NumberArray* array : arrays_of(file_, base)) {
      const bool has_own = is_understood(*array, base);
      if (!has_own && facts_.units) continue;
      const StatedUnit stated = has_own ? *array->unit : *first;
      if (const double by = factor(stated, base); by != 1) {
        remarks_.note("converted: each {} in {} times {:.9g}", base.name, stated.text, by);
        *array = scaled(*array, by);
      }
      array->unit.reset();
    }
    return factor(*first, base);
  }

  void assume_if_lacking(const BaseUnit& base) {
    if (units_.*base.value > 0) return;
    units_.*base.value = base.usual_cgs;
    const std::vector<NumberArray*> arrays = arrays_of(file_, base);
    const bool is_habit = facts_.may_be_in_kpc || target_.comoving || config_has_base_units();
    if (is_habit || (arrays.empty() && (&base == &velocity || !file_.blocks.front().common_mass))) {
      remarks_.note("assumed: units.{} is {}", base.name, base.usual_name);
    } else {
      refuse("{0}: the {1} has no unit, though other fields have; give units.{1}, or units.G",
             arrays.empty() ? file_.pieces.front().string() : arrays.front()->where, base.name);
    }
  }

  ParticleFile& file_;
  FileFacts& facts_;
  const UnitTarget& target_;
  const UnitsConfig& keys_;
  Remarks& remarks_;
  CgsUnits units_;      ///< The run's; 0 while one is unknown.
  double h_power_ = 0;  ///< Of the run's lengths and masses, before input.per_h applies.
};

}  // namespace

void infer_conventions(ParticleFile& file) {
  if (file.facts.unit_scale_factor) return;
  for (const BaseUnit* base : {&length, &mass}) {
    const std::optional<StatedUnit> unit = first_unit(file, *base);
    if (unit && unit->value->h_power == 0) file.facts.per_h = false;
  }
  if (const auto unit = first_unit(file, velocity); unit && unit->value->a_power != 0) {
    file.facts.velocity_convention = VelocityConvention::gadget;
  }
}

void convert_units(ParticleFile& file, const UnitTarget& target, Remarks& remarks) {
  UnitConversion(file, target, remarks).run();
}

}  // namespace gpusim
