#include <numbers>
#include <vector>

#include "io/cgs.hpp"
#include "io/input/fault.hpp"
#include "io/input/label_reader.hpp"
#include "sim/initial/generator.hpp"
#include "sim/initial/zoom.hpp"
#include "sim/plan/survey/vet_input.hpp"

namespace gpusim {
namespace {

constexpr double mass_tolerance = 0.01;

/// The mass that omega_m puts in the box.
double mass_of_box(const Universe& universe) {
  const double side = universe.box_size;
  const double speed = universe.hubble_constant * side;
  return universe.cosmology->omega_m * 3 * speed * speed * side /
         (8 * std::numbers::pi * universe.gravitational_constant);
}

bool is_near(double ratio, double expected) {
  return std::abs(ratio / expected - 1) <= mass_tolerance;
}

struct Slip {
  double ratio;  ///< Of the particles' mass to the box's.
  std::string text;
};

/// Names the mistake that would give this ratio of masses, if a usual one does.
std::optional<std::string> likely_slip(double ratio, const Cosmology& cosmology) {
  const std::vector<Slip> of_unit = {
      {1, ""},
      {1e-9, "lengths are in kpc, not Mpc (a factor of 1000; units.length)"},
      {1e9, "lengths are in Mpc, not kpc (a factor of 1000; units.length)"},
      {1e-6, "G is for kpc, but G alone implies Mpc (a factor of 1000; give units.length)"},
      {1e3, "G is for kpc and the lengths are in Mpc (a factor of 1000)"},
      {1e-3, "masses or G are off by a factor of 1000"},
      {1e10, "masses are in Msun, not 1e10 Msun (units.mass)"},
      {1e-10, "masses are in 1e10 Msun, not Msun (units.mass)"},
      {10, "lengths are in kpc (a factor of 1000) and masses in Msun"}};
  const double h = cosmology.h;
  const std::vector<Slip> of_h = {
      {1, ""},
      {h * h, "lengths and masses are without h (input.per_h = false)"},
      {1 / (h * h), "lengths and masses are already in units with h (input.per_h = true)"},
      {1 / h, "the masses lack a factor of h"},
      {h, "the masses have a factor of h too many"},
      {h * h * h, "the box lacks a factor of h"},
      {1 / (h * h * h), "the box has a factor of h too many"}};
  for (const Slip& second : of_h) {
    for (const Slip& first : of_unit) {
      if (!is_near(ratio, first.ratio * second.ratio)) continue;
      const bool both = !first.text.empty() && !second.text.empty();
      return "probably " + first.text + (both ? ", and " : "") + second.text;
    }
  }
  return std::nullopt;
}

void imply_masses(const InputFacts& facts, ParticleLabels& labels) {
  const auto count = static_cast<double>(labels.count);
  const Universe& universe = facts.universe;
  std::optional<double> total = facts.generator ? facts.generator->total_mass() : std::nullopt;
  if (!total && universe.cosmology) total = mass_of_box(universe);
  labels.common_mass = total ? *total / count : 1;
  labels.total_mass = labels.common_mass * count;
  if (universe.cosmology && !std::isnormal(labels.total_mass))
    refuse("box.size: {} gives a total mass of {}", universe.box_size, labels.total_mass);
}

/// Of an isolated system, which has one rank.
void list_masses(const std::vector<Generator::Species>& species, ParticleLabels& labels) {
  labels.common_mass = species.front().mass;
  for (const auto& [rows, mass] : species)
    labels.total_mass += mass * static_cast<double>(rows.count);
  if (std::ranges::count(species, labels.common_mass, &Generator::Species::mass) ==
      std::ssize(species))
    return;
  for (const auto& [rows, mass] : species)
    labels.masses.insert(labels.masses.end(), rows.count, mass);
}

}  // namespace

std::optional<ResolvedUnits> units_of_total_mass(double total, const InputFacts& facts) {
  // Loosely, so that a mass that is also a little wrong is judged in the right unit.
  const double ratio_in_kpc = 1e9 * total / mass_of_box(facts.universe);
  if (!facts.length_unit_is_open || !(ratio_in_kpc > 0.2 && ratio_in_kpc < 5)) return std::nullopt;
  CgsUnits units = facts.universe.units.value();
  units.length_cm = cgs::kiloparsec;
  return units_from(units, true);
}

bool holds_mass_of_box(const ParticleLabels& labels, std::int64_t massless,
                       const Universe& universe, const Config& request, const FileFacts& stated,
                       const Log& log) {
  const Cosmology& cosmology = *universe.cosmology;
  const double expected = mass_of_box(universe);
  const double ratio = labels.total_mass / expected;
  if (is_near(ratio, 1)) return true;
  std::optional<std::string> slip = likely_slip(ratio, cosmology);
  if (massless > 0 && ratio < 1)
    slip = fmt::format("{} masses are zero, as if they were never written", massless);
  // A cut-out, or one type, can be converted and measured if its units are certain.
  const bool is_only_read = request.time.steps == 0;
  if (is_only_read && ratio < 1 &&
      (stated.holds_halos || (!slip && (stated.units || request.input->group)))) {
    log.note(fmt::format("  the particles hold {:.3g} of the box's mass", ratio));
    return false;
  }
  if (!slip && is_near(ratio, 1 - cosmology.omega_b / cosmology.omega_m))
    slip = "probably the baryons' mass is left out";
  if (stated.holds_halos && ratio < 1)
    slip = "a catalogue has only the mass in halos, which time.steps = 0 measures";
  const std::string fault = fmt::format(
      "{}: the total mass {:.6g} means omega_m = {:.4g}, but omega_m = {:.6g} needs {:.6g}; {}",
      request.input->file.string(), labels.total_mass, ratio * cosmology.omega_m, cosmology.omega_m,
      expected, slip.value_or("check box.size, [units] and factors of h"));
  if (request.input->check_mass && !(is_only_read && request.is_resumed))
    refuse("{}; input.check_mass = false runs it anyway", fault);
  log.warn(fault);
  return false;
}

Masses read_labels(const Config& request, const Input& input, const Log& log) {
  const InputFacts& facts = input.facts;
  const ParticleFile* file = input.particles.file.get();
  Masses found{*facts.labels};
  ParticleLabels& labels = found.labels;
  const RowShare share{facts.ranks.share(labels.count),
                       [&](bool is_so) { return !facts.ranks.any(!is_so); },
                       [&](double term) { return facts.ranks.sum_in_order(term); }};
  if (file != nullptr && has_masses(*file)) {
    labels.total_mass = NAN;
    try {
      read_masses(*file, facts.factor_of_h, labels, share);
    } catch (const InputError&) {
      // Tracers may all be without mass. The diagnostics then weigh them equally.
      if (request.gravity.method != GravityMethod::none || labels.total_mass != 0) throw;
      if (request.external.empty() && !request.is_users_choice("gravity.method") &&
          !request.is_resumed) {
        refuse(
            "{}: all masses are zero, as if they were never written; gravity.method = \"none\" "
            "lets the particles drift without gravity",
            request.input->file.string());
      }
      log.note("  all masses are 0: each tracer has unit mass");
      imply_masses(facts, labels);
    }
  } else if (facts.generator && !facts.generator->species().empty()) {
    list_masses(facts.generator->species(), labels);
  } else {
    imply_masses(facts, labels);
  }
  if (facts.zoom) label_zoom(facts.zoom->region, facts.ranks, labels);
  if (file != nullptr) {
    read_ids(*file, labels, share, request.is_resumed);
    found.vetted = vet_input(request, input, labels, log);
  }
  log.note(
      labels.masses.empty()
          ? fmt::format("  mass: {:.9g} each, {:.9g} in all", labels.common_mass, labels.total_mass)
          : fmt::format("  mass: unequal, {:.9g} in all", labels.total_mass));
  return found;
}

}  // namespace gpusim
