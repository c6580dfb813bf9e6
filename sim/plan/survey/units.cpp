#include <numbers>

#include "io/cgs.hpp"
#include "io/input/fault.hpp"
#include "io/input/storage/derived_arrays.hpp"
#include "io/input/units/convert_units.hpp"
#include "sim/plan/survey/stages.hpp"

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
    if (stated) key = given_or_stated(key, (*stated).*unit, name, remarks, constant_tolerance);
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

ResolvedUnits from_base_units(const UnitsConfig& keys, const FileFacts& facts, bool comoving,
                              Remarks& remarks) {
  const CgsUnits units = joined_units(keys, facts.units, remarks);
  ResolvedUnits resolved = units_from(units, comoving);
  // The file's own constants hold only in the file's units.
  if (facts.units && same_units(units, *facts.units)) {
    if (const std::optional<double> stated = facts.gravitational_constant;
        stated && !nearly_equal(*stated, resolved.gravitational_constant, constant_tolerance)) {
      remarks.note("G is the input's own, and not the {:.8g} that its units imply",
                   resolved.gravitational_constant);
    }
    resolved.gravitational_constant =
        facts.gravitational_constant.value_or(resolved.gravitational_constant);
    if (comoving && facts.hubble_constant) {
      resolved.hubble_constant = *facts.hubble_constant;
    }
  } else if (facts.gravitational_constant && !facts.units &&
             !nearly_equal(*facts.gravitational_constant, resolved.gravitational_constant,
                           constant_tolerance)) {
    remarks.warn("[units] gives G = {:.9g}, which overrides the input's {:.9g}",
                 resolved.gravitational_constant, *facts.gravitational_constant);
  }
  if (const std::optional<double> given = keys.gravitational_constant) {
    if (!nearly_equal(*given, resolved.gravitational_constant, constant_tolerance)) {
      remarks.warn("units.G = {:.9g} overrides the {:.9g} that {} units imply", *given,
                   resolved.gravitational_constant, facts.units ? "the input's" : "the other");
    }
    resolved.keys.gravitational_constant = resolved.gravitational_constant = *given;
  }
  return resolved;
}

ResolvedUnits from_constant(const UnitsConfig& keys, const FileFacts& facts, bool comoving,
                            Remarks& remarks) {
  const std::optional<double> key =
      given_or_stated(keys.gravitational_constant, facts.gravitational_constant, "units.G", remarks,
                      constant_tolerance);
  if (!key) {
    remarks.note("assumed: G = 1{}",
                 facts.may_be_in_kpc ? ", unless the virial ratio says GADGET's kpc" : "");
  }
  if (comoving && !facts.hubble_constant) remarks.note("assumed: H0 = 100, as in Mpc/h and km/s");
  ResolvedUnits resolved{keys};
  resolved.keys.gravitational_constant = resolved.gravitational_constant = key.value_or(1);
  resolved.hubble_constant = comoving ? facts.hubble_constant.value_or(100) : 0;
  return resolved;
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

ParticleFile in_one_set_of_units(ParticleFile file, const Config& request,
                                 const ResolvedCosmology& cosmology, Remarks& remarks) {
  if (!request.input->convert_units) {
    if (file.facts.constant_is_attribute) file.facts.gravitational_constant.reset();
    if (!file.facts.units && file.blocks.front().position.front().unit)
      remarks.warn("the units of the input's arrays are ignored, as input.convert_units = false");
    return file;
  }
  const bool comoving = cosmology.values.has_value();
  convert_units(file,
                {request.units, comoving, comoving ? cosmology.values->h : file.facts.cosmology.h},
                remarks);
  if (comoving && file.facts.has_tipsy_units) apply_tipsy_cosmology(file, request, remarks);
  return file;
}

ResolvedUnits units_from(const CgsUnits& units, bool comoving) {
  return {.keys = {std::nullopt, units.length_cm, units.mass_g, units.velocity_cm_per_s},
          .cgs = units,
          .gravitational_constant = gravitational_constant_in(units),
          .hubble_constant = comoving ? hubble_constant_in(units) : 0};
}

ResolvedUnits resolve_units(const UnitsConfig& given, const FileFacts& stated, bool comoving,
                            Remarks& remarks) {
  ResolvedUnits units;
  if (stated.units || given.length_cm || given.mass_g || given.velocity_cm_per_s) {
    units = from_base_units(given, stated, comoving, remarks);
  } else if (comoving && !given.gravitational_constant && !stated.gravitational_constant) {
    units = units_from(cosmological_units, comoving);
    units.length_is_open = stated.may_be_in_kpc;
    remarks.note("assumed: Mpc/h, 1e10 Msun/h and km/s{}",
                 stated.may_be_in_kpc ? ", unless the total mass says kpc/h" : "");
  } else {
    units = from_constant(given, stated, comoving, remarks);
  }
  const double constant = units.gravitational_constant;
  if (!(std::isnormal(constant) && constant > 0)) refuse("units: they give G = {}", constant);
  const double hubble = units.hubble_constant;
  if (comoving && !(std::isnormal(hubble) && hubble > 0))
    refuse("units: they give H0 = {}", hubble);
  return units;
}

}  // namespace gpusim
