#include "io/cgs.hpp"
#include "io/text/words.hpp"
#include "sim/initial/generator.hpp"
#include "sim/plan/survey/stages.hpp"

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

std::string source_line(const Config& request, const Input& input) {
  if (const auto& zoom = request.zoom)
    return fmt::format("input: a zoom into halo {} of {}", zoom->halo, zoom->parent.string());
  if (const auto& generator = input.facts.generator)
    return fmt::format("input: generated, seed {}{}", request.generate->seed, generator->details());
  const ParticleFile& file = *input.particles.file;
  if (file.pieces.empty()) return "input: " + file.facts.format;
  return fmt::format("input: {} ({}{}, {} precision)", file.pieces.front().string(),
                     file.facts.format,
                     file.pieces.size() > 1 ? fmt::format(", {} files", file.pieces.size()) : "",
                     input.facts.is_double ? "double" : "single");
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

std::string box_line(const Universe& universe, bool has_mesh) {
  if (!universe.isolated) return fmt::format("  box: {:.9g}, periodic", universe.box_size);
  const auto& [x, y, z] = universe.origin;
  return fmt::format(
      "  box: isolated, about ({:.9g}, {:.9g}, {:.9g}), with a median radius of {:.4g}{}", x, y, z,
      universe.radius, has_mesh ? fmt::format("; the mesh spans {:.6g}", universe.box_size) : "");
}

void log_conversions(const InputFacts& facts, const Log& log) {
  const auto& input = facts.keys.input;
  if (!input || !facts.universe.cosmology) return;
  if (input->per_h == false) {
    log.note(fmt::format("  converted: lengths and masses times h = {:.6g}", facts.factor_of_h));
  }
  if (input->velocity_convention == VelocityConvention::gadget) {
    log.note("  converted: velocities times sqrt(a), to peculiar ones");
  }
}

}  // namespace

void log_input(const Config& request, const Input& input, const Log& log) {
  const Universe& universe = input.facts.universe;
  const double start = input.facts.keys.start;
  log.note(source_line(request, input));
  log.note(count_line(*input.facts.labels));
  log.note(box_line(universe, request.gravity.has_mesh()));
  if (universe.cosmology) {
    log.note(fmt::format("  time: comoving, a = {:.9g} (redshift {:.6g})", start,
                         nearly_equal(start, 1, 1e-9) ? 0 : 1 / start - 1));
    log.note(cosmology_line(*universe.cosmology));
  } else {
    log.note(fmt::format("  time: static, t = {:.9g}", start));
  }
  log.note(units_line(universe));
  log_conversions(input.facts, log);
  input.remarks.print(log);
}

}  // namespace gpusim
