#include "io/cgs.hpp"
#include "io/input/fault.hpp"
#include "sim/setup/settle.hpp"

namespace gpusim {
namespace {

/// Codes differ by this much in their solar mass and their G.
constexpr double constant_tolerance = 1e-3;

constexpr CgsUnits cosmological_units{cgs::megaparsec, 1e10 * cgs::solar_mass, cgs::kilometre};

double gravitational_constant_in(const CgsUnits& units) {
  return cgs::gravitational_constant * units.mass_g /
         (units.length_cm * units.velocity_cm_per_s * units.velocity_cm_per_s);
}

double hubble_constant_in(const CgsUnits& units) {
  return 100 * (units.length_cm / cgs::megaparsec) * (cgs::kilometre / units.velocity_cm_per_s);
}

/// From the config's keys, the file, and the cosmological units for what both leave out.
CgsUnits joined_units(UnitsConfig keys, const std::optional<CgsUnits>& stated, Remarks& remarks) {
  const auto join = [&](std::optional<double>& key, double CgsUnits::*unit, std::string_view name,
                        std::string_view usual) {
    if (stated) settle(key, (*stated).*unit, name, remarks, constant_tolerance);
    if (!key) remarks.note("assumed: {} is {}", name, usual);
    return key.value_or(cosmological_units.*unit);
  };
  return {join(keys.length_cm, &CgsUnits::length_cm, "units.length", "Mpc"),
          join(keys.mass_g, &CgsUnits::mass_g, "units.mass", "1e10 Msun"),
          join(keys.velocity_cm_per_s, &CgsUnits::velocity_cm_per_s, "units.velocity", "km/s")};
}

bool same_units(const CgsUnits& a, const CgsUnits& b) {
  return nearly_equal(a.length_cm, b.length_cm, constant_tolerance) &&
         nearly_equal(a.mass_g, b.mass_g, constant_tolerance) &&
         nearly_equal(a.velocity_cm_per_s, b.velocity_cm_per_s, constant_tolerance);
}

void settle_with_units(const FileFacts& facts, Setup& setup, Remarks& remarks) {
  Universe& universe = setup.universe;
  const CgsUnits units = joined_units(setup.config.units, facts.units, remarks);
  adopt_units(units, setup);
  // The file's own constants hold only in the file's units.
  if (facts.units && same_units(units, *facts.units)) {
    universe.gravitational_constant =
        facts.gravitational_constant.value_or(universe.gravitational_constant);
    if (universe.cosmology && facts.hubble_constant) {
      universe.hubble_constant = *facts.hubble_constant;
    }
  } else if (facts.gravitational_constant && !facts.units &&
             !nearly_equal(*facts.gravitational_constant, universe.gravitational_constant,
                           constant_tolerance)) {
    remarks.warn("[units] gives G = {:.9g}, which overrides the input's {:.9g}",
                 universe.gravitational_constant, *facts.gravitational_constant);
  }
  if (const std::optional<double> given = setup.config.units.gravitational_constant) {
    if (!nearly_equal(*given, universe.gravitational_constant, constant_tolerance)) {
      remarks.warn("units.G = {:.9g} overrides the {:.9g} that {} units imply", *given,
                   universe.gravitational_constant, facts.units ? "the input's" : "the other");
    }
    universe.gravitational_constant = *given;
  }
}

void settle_with_constant(const FileFacts& facts, Setup& setup, Remarks& remarks) {
  std::optional<double>& key = setup.config.units.gravitational_constant;
  settle(key, facts.gravitational_constant, "units.G", remarks, constant_tolerance);
  if (!key && facts.may_be_in_kpc) {
    remarks.warn(
        "the input states no units, so G = 1; GADGET's kpc, 1e10 Msun and km/s would need "
        "[units]");
  } else if (!key) {
    remarks.note("assumed: G = 1");
  }
  key = setup.universe.gravitational_constant = key.value_or(1);
  if (!setup.universe.cosmology) return;
  if (!facts.hubble_constant) remarks.note("assumed: H0 = 100, as in Mpc/h and km/s");
  setup.universe.hubble_constant = facts.hubble_constant.value_or(100);
}

}  // namespace

void adopt_units(const CgsUnits& units, Setup& setup) {
  UnitsConfig& keys = setup.config.units;
  keys.length_cm = units.length_cm;
  keys.mass_g = units.mass_g;
  keys.velocity_cm_per_s = units.velocity_cm_per_s;
  Universe& universe = setup.universe;
  universe.units = units;
  universe.gravitational_constant = gravitational_constant_in(units);
  universe.hubble_constant = universe.cosmology ? hubble_constant_in(units) : 0;
}

void settle_units(const FileFacts& facts, Setup& setup, Remarks& remarks) {
  const UnitsConfig& keys = setup.config.units;
  if (facts.units || keys.length_cm || keys.mass_g || keys.velocity_cm_per_s) {
    settle_with_units(facts, setup, remarks);
  } else if (setup.universe.cosmology && !keys.gravitational_constant &&
             !facts.gravitational_constant) {
    adopt_units(cosmological_units, setup);
    setup.length_unit_is_open = facts.may_be_in_kpc;
    remarks.note("assumed: Mpc/h, 1e10 Msun/h and km/s{}",
                 facts.may_be_in_kpc ? ", unless the total mass says kpc/h" : "");
  } else {
    settle_with_constant(facts, setup, remarks);
  }
  const Universe& universe = setup.universe;
  const double constant = universe.gravitational_constant;
  if (!(std::isnormal(constant) && constant > 0)) refuse("units: they give G = {}", constant);
  const double hubble = universe.hubble_constant;
  if (universe.cosmology && !(std::isnormal(hubble) && hubble > 0)) {
    refuse("units: they give H0 = {}", hubble);
  }
}

}  // namespace gpusim
