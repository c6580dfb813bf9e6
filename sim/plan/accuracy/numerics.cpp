#include "sim/plan/accuracy/numerics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/plan/choose_outputs.hpp"
#include "sim/plan/lattice.hpp"
#include "sim/plan/lattice_correction.hpp"

namespace gpusim {

void Numerics::measure_on(int mesh, const InputFacts& facts) {
  power_cell = facts.universe.box_size / mesh;
  first_spike = INFINITY;
  const int lattice = facts.lattice_side;
  if (lattice == 0 || mesh_fits_lattice(mesh, lattice)) return;
  // Interlacing cancels the aliases whose numbers have an odd sum.
  const double along_axis = std::abs(std::remainder(2 * mesh, lattice));
  const double along_diagonal = std::numbers::sqrt2 * std::abs(std::remainder(mesh, lattice));
  const double waves = along_axis > 0 ? std::min(along_axis, along_diagonal) : along_diagonal;
  first_spike = 2 * M_PI * (waves - 0.5) / facts.universe.box_size;
}

Numerics numerics_of(const Config& config, const InputFacts& facts) {
  const GravityConfig& gravity = config.gravity;
  const ParticleLabels& labels = *facts.labels;
  const double box = facts.universe.box_size;
  const auto count = static_cast<double>(labels.count);
  // Until the masses are read, they count as equal.
  const auto spacing_of = [&](double mass) {
    return box / std::cbrt(mass > 0 ? labels.total_mass / mass : count);
  };
  const double spacing =
      facts.lattice_side > 0 ? box / facts.lattice_side : spacing_of(facts.heaviest_mass);
  Numerics run{
      .count = count,
      .spacing = spacing,
      .fine_spacing = std::min(spacing, spacing_of(facts.lightest_mass)),
      .lpt_order = config.generate ? config.generate->order : 0,
      .has_tree = gravity.has_tree(),
      .cell = box / *gravity.mesh,
      .softening = largest_softening(gravity.softening, labels.types),
      .has_plain_force = !gravity.has_tree() && gravity.green == Green::plain,
      .corrects_lattice = config.corrects_lattice() && has_smooth_start(*gravity.mesh, facts),
      .time = config.time,
      .output_times = config.output.times};
  run.measure_on(config.output.power_mesh.value_or(default_power_mesh(facts)), facts);
  if (config.particles.precision == PositionPrecision::compact)
    run.compact_bytes = config.particles.bytes;
  run.fine_softening = run.softening;
  for (const TypeRange& range : labels.types)
    run.fine_softening = std::min(run.fine_softening, gravity.softening_of(range.type));
  if (config.gives("gravity.assignment") || run.has_plain_force)
    run.assignment_order = gravity.assignment_order;
  if (run.time.integrator == Integrator::automatic) run.time.integrator = Integrator::bullfrog;
  return run;
}

}  // namespace gpusim
