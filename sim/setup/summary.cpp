#include "sim/setup/summary.hpp"

#include "io/cgs.hpp"
#include "io/text/words.hpp"
#include "sim/setup/settle.hpp"
#include "sim/setup/tabulated_sphere.hpp"

namespace gpusim {
namespace {

struct NamedUnit {
  std::string_view name;
  double cgs;
};

/// By name if it has one, else as a multiple of the last of `names`.
std::string unit_text(double value, std::initializer_list<NamedUnit> names) {
  for (const NamedUnit& unit : names) {
    if (nearly_equal(value, unit.cgs, 1e-3)) return std::string(unit.name);
  }
  return fmt::format("{:.6g} {}", value, std::rbegin(names)->name);
}

std::string units_line(const Universe& universe) {
  std::string line = "  units: ";
  if (const auto& units = universe.units) {
    const std::string_view over_h = universe.cosmology ? "/h" : "";
    line += fmt::format(
        "{}{}, {}{}, {}; ",
        unit_text(units->length_cm, {{"Mpc", cgs::megaparsec},
                                     {"kpc", cgs::kiloparsec},
                                     {"pc", cgs::parsec},
                                     {"m", 100},
                                     {"cm", 1}}),
        over_h,
        unit_text(units->mass_g, {{"1e10 Msun", 1e10 * cgs::solar_mass},
                                  {"Msun", cgs::solar_mass},
                                  {"kg", 1000},
                                  {"g", 1}}),
        over_h,
        unit_text(units->velocity_cm_per_s, {{"km/s", cgs::kilometre}, {"m/s", 100}, {"cm/s", 1}}));
  }
  line += fmt::format("G = {:.8g}", universe.gravitational_constant);
  if (universe.cosmology) line += fmt::format(", H0 = {:.8g}", universe.hubble_constant);
  return line;
}

std::string cosmology_line(const Cosmology& cosmology) {
  std::string line = fmt::format("  cosmology: omega_m = {:.6g}, omega_lambda = {:.6g}, h = {:.6g}",
                                 cosmology.omega_m, cosmology.omega_lambda, cosmology.h);
  const double curvature = cosmology.omega_curvature();
  if (std::abs(curvature) > header_tolerance) line += fmt::format(", curvature {:.3g}", curvature);
  if (cosmology.w0 != -1 || cosmology.wa != 0) {
    line += fmt::format(", w0 = {:.6g}, wa = {:.6g}", cosmology.w0, cosmology.wa);
  }
  if (cosmology.t_cmb > 0) {
    line += fmt::format(", radiation {:.4g} (t_cmb = {:.6g}, n_eff = {:.4g})",
                        cosmology.omega_radiation(), cosmology.t_cmb, cosmology.n_eff);
  }
  if (cosmology.has_massive_neutrinos())
    line += fmt::format(", massive neutrinos {:.4g}", cosmology.neutrinos(1).density);
  return line;
}

std::string origin_line(const Setup& setup) {
  if (const auto& generate = setup.config.generate) {
    std::string line = fmt::format("input: generated, seed {}", generate->seed);
    if (generate->kind != GeneratorKind::king) return line;
    const TabulatedSphere king = king_sphere(generate->w0);
    return line +
           fmt::format(
               "; a King model with a half-mass radius of {:.4g} and a tidal radius of {:.4g}",
               generate->radius * king.radius_holding(0.5),
               generate->radius * king.radius_holding(1));
  }
  const ParticleFile& file = *setup.file;
  if (file.pieces.empty()) return "input: " + file.facts.format;
  return fmt::format("input: {} ({}{}, {} precision)", file.pieces.front().string(),
                     file.facts.format,
                     file.pieces.size() > 1 ? fmt::format(", {} files", file.pieces.size()) : "",
                     setup.input_is_double ? "double" : "single");
}

std::string count_line(const ParticleLabels& labels) {
  std::vector<std::string> counts;
  counts.reserve(labels.types.size());
  for (const TypeRange& range : labels.types) {
    counts.push_back(fmt::format("{} of type {}", range.count, range.type));
  }
  return counts.size() == 1 ? "  particles: " + counts.front()
                            : fmt::format("  particles: {} ({})", labels.count, listed(counts));
}

std::string box_line(const Setup& setup) {
  const Universe& universe = setup.universe;
  if (!universe.isolated) return fmt::format("  box: {:.9g}, periodic", universe.box_size);
  const auto& [x, y, z] = universe.origin;
  return fmt::format(
      "  box: isolated, about ({:.9g}, {:.9g}, {:.9g}), with a median radius of {:.4g}{}", x, y, z,
      universe.radius,
      setup.config.gravity.has_mesh() ? fmt::format("; the mesh spans {:.6g}", universe.box_size)
                                      : "");
}

void log_conversions(const Setup& setup, const Log& log) {
  const auto& input = setup.config.input;
  if (!input || !setup.universe.cosmology) return;
  if (input->per_h == false) {
    log.note(fmt::format("  converted: lengths and masses times h = {:.6g}", factor_of_h(setup)));
  }
  if (input->velocity_convention == VelocityConvention::gadget) {
    log.note("  converted: velocities times sqrt(a), to peculiar ones");
  }
}

}  // namespace

void log_summary(const Setup& setup, const Remarks& remarks, const Log& log) {
  const Universe& universe = setup.universe;
  const double start = setup.config.time.start.value_or(0);
  log.note(origin_line(setup));
  log.note(count_line(setup.labels));
  log.note(box_line(setup));
  if (universe.cosmology) {
    log.note(fmt::format("  time: comoving, a = {:.9g} (redshift {:.6g})", start,
                         nearly_equal(start, 1, 1e-9) ? 0 : 1 / start - 1));
    log.note(cosmology_line(*universe.cosmology));
  } else {
    log.note(fmt::format("  time: static, t = {:.9g}", start));
  }
  log.note(units_line(universe));
  log_conversions(setup, log);
  for (const std::string& note : remarks.notes) log.note("  " + note);
  for (const std::string& warning : remarks.warnings) log.warn(warning);
}

}  // namespace gpusim
