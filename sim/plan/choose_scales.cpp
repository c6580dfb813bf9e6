#include <algorithm>
#include <bit>
#include <stdexcept>

#include "io/error.hpp"
#include "kernels/mesh/poisson_solver.hpp"
#include "sim/plan/choices.hpp"
#include "sim/plan/choose_compact.hpp"
#include "sim/plan/lattice.hpp"

namespace gpusim {
namespace {

Method method_of(const Config& config, const InputFacts& facts) {
  switch (config.gravity.method) {
    case GravityMethod::pm:
      return facts.universe.isolated ? Method::isolated_mesh : Method::periodic_mesh;
    case GravityMethod::treepm:
      return Method::treepm;
    case GravityMethod::tree:
      return Method::tree;
    case GravityMethod::direct:
      return Method::direct;
    case GravityMethod::none:
      return Method::none;
    case GravityMethod::automatic:
      break;
  }
  throw std::logic_error("no such gravity.method");
}

Softening softening_of(const Config& config, const InputFacts& facts, const Scales& scales,
                       const Problem& problem) {
  const GravityConfig& gravity = config.gravity;
  Softening softening;
  if (gravity.method == GravityMethod::pm) {
    // About the mesh's own. It sets adaptive steps, and holds off the mesh.
    softening.radii[0] = 2 / problem.mesh.cells_per_length;
    return softening;
  }
  if (gravity.method == GravityMethod::none) {
    softening.radii[0] = 0.01F;  // It only sets the adaptive steps under a program's own forces.
    return softening;
  }
  softening.is_plummer = gravity.kernel == SofteningKernel::plummer;
  softening.ranges = 0;
  std::uint64_t row = 0;
  for (const TypeRange& range : facts.labels->types) {
    const double length = gravity.softening_of(range.type) / scales.length;
    if (length > 1 / kLeastSofteningRadius) {
      throw InputError("gravity.softening is over 1e12 times the size of the system");
    }
    const float softening_radius = std::max(
        static_cast<float>(softening.is_plummer ? length : Softening::kSplineRadius * length),
        kLeastSofteningRadius);
    if (row == 0 || softening_radius != softening.radii[softening.ranges - 1]) {
      if (softening.ranges == Softening::kMostRanges) {
        throw InputError("gravity.softening: the limit is 8 different softenings");
      }
      softening.first_rows[softening.ranges] = row;
      softening.radii[softening.ranges++] = softening_radius;
    }
    row += range.count;
  }
  return softening;
}

/// The least cutoff from `least` on, at which the mesh's ball has no power at the wave number of a
/// lattice of the particles. That wave is far the strongest at the start, and the mesh blurs it.
double blind_to_lattice(double least, const InputFacts& facts, const Problem& problem) {
  const double side =
      facts.lattice_side > 0 ? facts.lattice_side : std::cbrt(static_cast<double>(problem.count));
  const double wave_number = 2 * M_PI * side / problem.mesh.box;
  if (least * wave_number < 7) return least;
  for (int n = 1;; ++n) {
    const double phase = (n + 2.5) * M_PI;
    const double zero =
        phase - 15 / phase - 260 / std::pow(phase, 3);  // Of the Bessel function j5.
    if (zero >= least * wave_number) return zero / wave_number;
  }
}

/// Wide enough that the mesh's error is within the tolerance for particles near a lattice, which is
/// the hard case, and that softening matters no more past it.
float split_cutoff(const InputFacts& facts, const Problem& problem) {
  const double ratio = 1e-3 / problem.tolerance;
  const double cells = 5.2 * std::pow(ratio, ratio > 1 ? 0.22 : 0.14);
  const Softening& softening = problem.softening;
  const double softening_radius =
      *std::max_element(softening.radii, softening.radii + softening.ranges);
  const double softened = softening.is_plummer
                              ? softening_radius * std::sqrt(1.5 / problem.tolerance)
                              : softening_radius;
  const double least = std::max(cells / problem.mesh.cells_per_length, softened);
  return std::min(static_cast<float>(blind_to_lattice(least, facts, problem)),
                  problem.mesh.box / 4);
}

}  // namespace

Problem outline_problem(const Config& config, const InputFacts& facts) {
  Problem problem;
  problem.count = facts.labels->count;
  problem.ranks = facts.ranks;
  problem.global_index_bits =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(problem.count)));
  problem.method = method_of(config, facts);
  problem.mesh = problem.has_mesh() ? MeshGeometry(*config.gravity.mesh, 1) : MeshGeometry(64, 4);
  problem.order = config.gravity.assignment_order;
  problem.tolerance = static_cast<float>(working_tolerance(config, facts, facts.keys.start));
  problem.masses.common = 1;
  problem.balances_slabs = config.gravity.balance_slabs;
  problem.has_neutrinos = facts.linear.neutrinos != nullptr;
  problem.codec =
      config.particles.precision == PositionPrecision::extended ? Codec::extended : Codec::single;
  if (config.particles.precision == PositionPrecision::compact) {
    problem.codec = Codec::compact;
    problem.compact = compact_format(config, facts);
  }
  problem.is_corrected =
      problem.method == Method::periodic_mesh && config.gravity.green == Green::corrected;
  return problem;
}

ScaledProblem choose_scales(const Config& config, const InputFacts& facts, DeviceKind kind) {
  const Universe& universe = facts.universe;
  const ParticleLabels& labels = *facts.labels;
  const double gravity = universe.gravitational_constant;
  const double a = scale_factor(universe, *config.time.start);
  const double size = universe.isolated ? universe.radius : universe.box_size;

  Problem problem = outline_problem(config, facts);
  Scales scales;
  scales.length =
      problem.is_extended() && problem.is_periodic() ? size : nearest_power_of_two(size);
  scales.momentum = a * std::sqrt(a) * nearest_power_of_two(facts.typical_speed);
  if (config.time.runs_backwards()) scales.momentum *= -1;
  scales.mass_unit = facts.fixed_masses.unit;
  scales.has_integer_masses = problem.has_mesh();
  problem.masses.common = labels.masses.empty() ? scales.fixed_mass(labels.common_mass) : 0;
  problem.total_fixed_mass =
      problem.has_mesh() ? facts.fixed_masses.rounded_total : facts.fixed_masses.truncated_total;
  if (problem.has_mass_array() && scales.fixed_mass(facts.lightest_mass) < kLightMass)
    problem.masses.subunits = 0x1p62F * problem.pair_mass_per_unit();
  problem.lattice_side = smooth_field_side(facts);
  if (problem.has_mesh()) {
    problem.mesh = MeshGeometry(problem.mesh.side, universe.box_size / scales.length,
                                mesh_row_align(kind, problem));
    problem.compact.box = problem.mesh.box;
  }
  problem.softening = softening_of(config, facts, scales, problem);
  if (problem.method == Method::treepm) problem.cutoff = split_cutoff(facts, problem);

  if (problem.method == Method::periodic_mesh) {
    // The solver leaves out 4 pi G, and a gather's differences span two cells.
    const double cell = universe.box_size / problem.mesh.side;
    scales.potential = 4 * M_PI * gravity * scales.mass_unit / cell;
    scales.force = 4 * M_PI * gravity * scales.mass_unit / (2 * cell * cell);
  } else if (problem.method == Method::none) {
    scales.potential = scales.momentum * scales.momentum;
    scales.force = scales.potential / scales.length;
  } else {
    scales.potential = gravity * scales.mass_unit / problem.pair_mass_per_unit() / scales.length;
    scales.force = scales.potential / scales.length;
  }
  return {scales, problem};
}

}  // namespace gpusim
