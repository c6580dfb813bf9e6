#include <numbers>
#include <vector>

#include "io/cgs.hpp"
#include "io/input/fault.hpp"
#include "io/input/label_reader.hpp"
#include "sim/setup/bulk_velocity.hpp"
#include "sim/setup/halo_linking.hpp"
#include "sim/setup/position_precision.hpp"
#include "sim/setup/settle.hpp"

namespace gpusim {
namespace {

constexpr double mass_tolerance = 0.01;

/// The mass that omega_m puts in the box.
double mass_of_box(const Universe& universe, const Cosmology& cosmology) {
  const double side = universe.box_size;
  const double speed = universe.hubble_constant * side;
  return cosmology.omega_m * 3 * speed * speed * side /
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
std::string likely_slip(double ratio, const Cosmology& cosmology) {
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
      {1 / (h * h), "lengths and masses are already over h (input.per_h = true)"},
      {1 / h, "the masses lack a factor of h"},
      {h, "the masses have a factor of h too many"},
      {h * h * h, "the box lacks a factor of h"},
      {1 / (h * h * h), "the box has a factor of h too many"},
      {1 - cosmology.omega_b / cosmology.omega_m, "the baryons' mass is left out"}};
  for (const Slip& second : of_h) {
    for (const Slip& first : of_unit) {
      if (!is_near(ratio, first.ratio * second.ratio)) continue;
      const bool both = !first.text.empty() && !second.text.empty();
      return "probably " + first.text + (both ? ", and " : "") + second.text;
    }
  }
  return "check box.size, [units] and factors of h";
}

void check_total_mass(Setup& setup, const InputConfig& input, const Cosmology& cosmology,
                      const Log& log) {
  const double total = setup.labels.total_mass;
  // Loosely, so that a mass that is also a little wrong is judged in the right unit.
  const double ratio_in_kpc = 1e9 * total / mass_of_box(setup.universe, cosmology);
  if (setup.length_unit_is_open && setup.universe.units && ratio_in_kpc > 0.2 && ratio_in_kpc < 5) {
    CgsUnits units = *setup.universe.units;
    units.length_cm = cgs::kiloparsec;
    adopt_units(units, setup);
    log.note(fmt::format("  the total mass says that lengths are in kpc/h: G = {:.8g}, H0 = {:.8g}",
                         setup.universe.gravitational_constant, setup.universe.hubble_constant));
  }
  const double expected = mass_of_box(setup.universe, cosmology);
  const double ratio = total / expected;
  if (is_near(ratio, 1)) return;
  const std::string fault = fmt::format(
      "{}: the total mass {:.6g} means omega_m = {:.4g}, but omega_m = {:.6g} needs {:.6g}; {}",
      input.file.string(), total, ratio * cosmology.omega_m, cosmology.omega_m, expected,
      likely_slip(ratio, cosmology));
  if (input.check_mass && setup.config.time.steps != 0) {
    refuse("{}; input.check_mass = false runs it anyway", fault);
  }
  log.warn(fault);
}

void imply_masses(Setup& setup) {
  const auto count = static_cast<double>(setup.labels.count);
  const auto& cosmology = setup.universe.cosmology;
  setup.labels.common_mass = cosmology ? mass_of_box(setup.universe, *cosmology) / count : 1;
  if (const auto& generate = setup.config.generate; generate && generate->makes_spheres()) {
    setup.labels.common_mass = generate->mass / count;
  }
  setup.labels.total_mass = setup.labels.common_mass * count;
  if (cosmology && !std::isnormal(setup.labels.total_mass)) {
    refuse("box.size: {} gives a total mass of {}", setup.universe.box_size,
           setup.labels.total_mass);
  }
}

/// Tracers may all be without mass. The diagnostics then weigh them equally.
void read_own_masses(Setup& setup, const RowShare& share, const Log& log) {
  ParticleLabels& labels = setup.labels;
  labels.total_mass = NAN;
  try {
    read_masses(*setup.file, factor_of_h(setup), labels, share);
  } catch (const InputError&) {
    if (setup.config.gravity.method != GravityMethod::none || labels.total_mass != 0) throw;
    log.note("  all masses are 0: each tracer has unit mass");
    imply_masses(setup);
  }
}

void find_mass_range(Setup& setup) {
  const ParticleLabels& labels = setup.labels;
  double lightest = labels.masses.empty() ? labels.common_mass : labels.total_mass;
  double heaviest = labels.masses.empty() ? labels.common_mass : 0;
  for (const double mass : labels.masses) {
    if (mass > 0) lightest = std::min(lightest, mass);
    heaviest = std::max(heaviest, mass);
  }
  setup.lightest_mass = std::ranges::min(setup.ranks.join(std::vector{lightest}));
  setup.heaviest_mass = std::ranges::max(setup.ranks.join(std::vector{heaviest}));
}

}  // namespace

void read_labels(Setup& setup, const Log& log) {
  ParticleLabels& labels = setup.labels;
  const RowShare share{setup.io_rows(), [&](bool is_so) { return !setup.ranks.any(!is_so); },
                       [&](double term) { return setup.ranks.sum_in_order(term); }};
  if (setup.file && setup.config.input && has_masses(*setup.file)) {
    read_own_masses(setup, share, log);
    if (setup.universe.cosmology) {
      check_total_mass(setup, *setup.config.input, *setup.universe.cosmology, log);
    }
  } else {
    imply_masses(setup);
  }
  if (setup.file) read_ids(*setup.file, labels, share);
  log.note(
      labels.masses.empty()
          ? fmt::format("  mass: {:.9g} each, {:.9g} in all", labels.common_mass, labels.total_mass)
          : fmt::format("  mass: unequal, {:.9g} in all", labels.total_mass));
  setup.halo_linking = resolve_halo_linking(setup, log);
  find_mass_range(setup);
  resolve_precision(setup, take_out_bulk_velocity(setup, log), log);
}

}  // namespace gpusim
