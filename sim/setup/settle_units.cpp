#include <numbers>

#include "io/cgs.hpp"
#include "io/input/fault.hpp"
#include "io/input/label_reader.hpp"
#include "io/input/storage/derived_arrays.hpp"
#include "io/input/units/convert_units.hpp"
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
    if (const std::optional<double> stated = facts.gravitational_constant;
        stated && !nearly_equal(*stated, universe.gravitational_constant, constant_tolerance)) {
      remarks.note("G is the input's own, and not the {:.8g} that its units imply",
                   universe.gravitational_constant);
    }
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

/// The box holds the critical density as a mass of 1, and velocities are dx/dt.
void apply_tipsy_cosmology(ParticleFile& file, const Config& config, Remarks& remarks) {
  FileFacts& facts = file.facts;
  const double a = config.time.start.value_or(facts.time.value_or(1));
  for (ParticleBlock& block : file.blocks) {
    for (NumberArray& array : block.velocity) array = scaled(array, a);
  }
  remarks.note("converted: Tipsy's velocities dx/dt times a, to peculiar ones");
  if (!config.box.size) facts.box_sides = {1};
  if (config.units.length_cm || config.units.mass_g || config.units.velocity_cm_per_s) return;
  facts.gravitational_constant = 1;
  facts.hubble_constant = std::sqrt(8 * std::numbers::pi / 3);
}

}  // namespace

FileFacts convert_input(Setup& setup, Remarks& remarks) {
  if (!setup.file) return {};
  ParticleFile file = *setup.file;
  const Config& config = setup.config;
  const std::optional<Cosmology>& cosmology = setup.universe.cosmology;
  // With masses, the total would show a box of the wrong size.
  if (cosmology && file.facts.box_sides.empty() && file.blocks.front().position.front().unit &&
      factor_of_h(setup) != 1 && !has_masses(file)) {
    remarks.warn(
        "the input's lengths are without h, and box.size is over h; input.per_h = true "
        "says that both are");
  }
  convert_units(
      file,
      {config.units, cosmology.has_value(), cosmology ? cosmology->h : file.facts.cosmology.h},
      remarks);
  if (cosmology && file.facts.has_tipsy_units) apply_tipsy_cosmology(file, config, remarks);
  setup.file = std::make_shared<const ParticleFile>(std::move(file));
  return setup.file->facts;
}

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
