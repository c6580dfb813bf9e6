#include "sim/plan/survey/vet_input.hpp"

#include "io/cgs.hpp"
#include "io/input/label_reader.hpp"
#include "io/text/words.hpp"
#include "sim/plan/survey/doubts.hpp"

namespace gpusim {
namespace {

/// Whether the run only finds the groups or the spectrum of its input, which no velocity changes.
bool measures_positions_alone(const Config& request) {
  const OutputConfig& output = request.output;
  return request.time.steps == 0 && (output.halos || output.power_spectrum) && !output.snapshots &&
         !output.multipoles && !output.subhalos;
}

/// A static system without velocities is at rest, and one without masses or units has unit masses.
Doubt doubt_absent_fields(const Config& request, const Input& input) {
  const ParticleFile& file = *input.particles.file;
  const Universe& universe = input.facts.universe;
  const std::string name = request.input->file.string();
  const bool lacks_velocities =
      file.blocks.front().velocity.empty() && request.input->velocity.empty();
  if (universe.cosmology) {
    if (!lacks_velocities || measures_positions_alone(request)) return std::nullopt;
    return fmt::format(
        "{}: there are no velocities, and a comoving run needs those of the growing mode; "
        "input.velocity = \"none\" starts it at rest",
        name);
  }
  if (lacks_velocities && !request.external.empty() && request.time.steps != 0) {
    return fmt::format(
        "{}: there are no velocities, so the particles would fall straight into the external "
        "potential; add them, or set input.velocity = \"none\" to start at rest",
        name);
  }
  if (has_masses(file) || request.input->mass || request.units.mass_g ||
      request.gravity.method == GravityMethod::none)
    return std::nullopt;
  if (!request.external.empty()) {
    return fmt::format(
        "{}: there are no masses; gravity.method = \"none\" makes the particles tracers of the "
        "external potential, and input.mass = \"none\" gives each a mass of 1",
        name);
  }
  if (!universe.units) return std::nullopt;
  return fmt::format(
      "{}: there are no masses, and the other fields have physical units; add them, or give the "
      "mass of each particle as units.mass",
      name);
}

Doubt doubt_unread_types(const Config& request, const ParticleFile& file) {
  const bool goes_by_type = request.gravity.softening.size() > 1 ||
                            !request.output.halo_types.empty() ||
                            !request.output.bound_types.empty();
  if (file.facts.unread_types.empty() || !goes_by_type) return std::nullopt;
  return file.facts.unread_types +
         "; the config goes by type, and input.read_types = false gives every particle type 1";
}

/// A snapshot does not hand on the external potentials of its run.
Doubt doubt_missing_host(const Config& request, const Input& input) {
  if (!request.external.empty() || request.time.steps == 0 ||
      request.is_users_choice("gravity.method"))
    return std::nullopt;
  const std::string name = request.input->file.string();
  std::vector<std::string> tables;
  for (const auto& [table, external] : input.particles.file->facts.external)
    tables.push_back(fmt::format("[{}]", table));
  if (!tables.empty()) {
    return fmt::format(
        "{}: this snapshot's run had {}, and the config has no external potential; copy from that "
        "run's config.toml, or state gravity.method to go on without",
        name, listed(tables));
  }
  if (request.gravity.method != GravityMethod::none) return std::nullopt;
  return fmt::format(
      "{}: the particles are tracers, and no force would act on them; add an [external.NAME] "
      "table, or state gravity.method, whose \"none\" lets them drift",
      name);
}

/// A mesh blurs halos: their masses come out several times too low.
Doubt doubt_mesh_halos(const Config& request, const Input& input) {
  const bool forms_them_anew = request.time.steps != 0 && input.facts.keys.start < 0.1;
  const bool chooses_mesh =
      request.gravity.method == GravityMethod::pm && request.is_users_choice("gravity.method");
  const FileFacts& stated = input.particles.file->facts;
  const bool is_from_mesh = stated.is_evolved && stated.gravity.method == GravityMethod::pm;
  const bool wants_halos = request.output.halos || request.output.were_halos_asked_for;
  if (!is_from_mesh || !wants_halos || forms_them_anew || chooses_mesh) return std::nullopt;
  return fmt::format(
      "{}: this snapshot comes from a pm run, whose mesh blurs halos and lowers their masses; run "
      "it again with halos asked for, or set gravity.method = \"pm\" to find them all the same",
      request.input->file.string());
}

}  // namespace

VettedInput vet_input(const Config& request, const Input& input, const ParticleLabels& labels,
                      const Log& log) {
  const ParticleFile& file = *input.particles.file;
  // A run that has begun is never stopped by these checks.
  const bool refuses = request.input->check_values && !request.is_resumed;
  const auto settle = [&](const Doubt& doubt, bool is_chosen = false) {
    if (doubt && refuses && !is_chosen) throw InputError(*doubt);
    if (doubt) log.warn(*doubt);
  };
  for (const std::string& doubt : input.remarks.doubts) settle(doubt);
  settle(doubt_absent_fields(request, input));
  settle(doubt_unread_types(request, file));
  settle(doubt_missing_host(request, input));
  settle(doubt_mesh_halos(request, input));

  Universe universe = input.facts.universe;
  std::optional<ResolvedUnits> units;
  const auto adopt = [&](const std::optional<ResolvedUnits>& found, std::string_view why) {
    if (!found) return;
    universe = (units = found)->applied_to(universe);
    log.note(fmt::format("  {}: G = {:.8g}", why, universe.gravitational_constant));
  };
  if (universe.cosmology && has_masses(file)) {
    adopt(units_of_total_mass(labels.total_mass, input.facts),
          "the total mass says that lengths are in kpc/h");
  }

  // Even without the checks, the motion may have to show the units.
  const bool scans = universe.cosmology ? request.input->check_values
                                        : refuses || (file.facts.may_be_in_kpc && !universe.units);
  const ParticleScan scan = scans ? scan_particles(input, labels) : ParticleScan{};
  const Evidence seen{request, input.facts, universe, file, labels, scan};
  // Loading names the row of a value that is not finite.
  const bool judges = refuses && scan.sums.is_finite;
  if (judges) settle(doubt_unwritten_rows(seen));
  const bool is_part =
      universe.cosmology && has_masses(file) &&
      !holds_mass_of_box(labels, scan.sums.massless, universe, request, file.facts, log);
  // Whatever gpusim has evolved is in its units.
  const bool judges_scales = judges && !is_part && !file.facts.is_evolved;
  if (judges_scales) settle(doubt_position_scale(seen));
  if (universe.cosmology) {
    if (judges_scales)
      settle(doubt_growing_mode(seen), request.is_users_choice("input.velocity_convention"));
  } else if (scan.sums.is_finite) {
    const VirialRatio ratio = seen.has_gravity() ? measure_virial_ratio(seen) : VirialRatio{};
    if (is_in_gadget_units(seen, ratio)) {
      adopt(units_from({cgs::kiloparsec, 1e10 * cgs::solar_mass, cgs::kilometre}, false),
            "the virial ratio says that the units are kpc, 1e10 Msun and km/s");
    } else if (judges_scales) {
      settle(doubt_virial_ratio(seen, ratio));
      settle(doubt_orbits(seen, ratio));
    }
  }
  return {units, universe.cosmology && scans && has_other_spectrum(seen)};
}

}  // namespace gpusim
