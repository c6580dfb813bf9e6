#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "sim/plan/choices.hpp"
#include "sim/plan/lattice.hpp"

namespace gpusim {
namespace {

constexpr int smallest_mesh = 16;
constexpr int largest_mesh = 4096;
constexpr int largest_padded_mesh = 2048;

/// The smallest even side from `least` on that has `cells` cells, and that the FFTs handle well.
int smooth_side(int least, std::int64_t cells) {
  for (std::int64_t side = least;; side += 2) {
    std::int64_t rest = side;
    for (const int factor : {2, 3, 5, 7}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1 && side * side * side >= cells) return static_cast<int>(side);
  }
}

/// A mesh that does not fit a lattice aliases the lattice's harmonics into waves of the force.
int default_mesh(bool is_treepm, const InputFacts& facts) {
  const std::int64_t count = facts.labels->count;
  // TreePM's cells to a mean spacing. With two, a billion particles would not fit in 80 GB.
  const std::int64_t cells = count > std::int64_t{1} << 29U ? 1 : 2;
  // A comoving run's lattice may be too far displaced to be seen.
  const int lattice = facts.lattice_side > 0                         ? facts.lattice_side
                      : facts.universe.cosmology && !facts.generator ? exact_cube_root(count)
                                                                     : 0;
  if (lattice > 1) {
    const auto spacings = static_cast<int>(std::lround(std::cbrt(static_cast<double>(count))));
    const int side =
        mesh_for_lattice(lattice, is_treepm ? std::max<int>(48, cells * spacings) : smallest_mesh);
    if (side <= largest_mesh) return side;
  }
  return std::min(largest_mesh, is_treepm ? smooth_side(48, cells * cells * cells * count)
                                          : smooth_side(smallest_mesh, count));
}

void check_aliasing(int mesh, int lattice, Remarks& remarks) {
  if (lattice == 0 || mesh_fits_lattice(mesh, lattice)) return;
  remarks.warn(
      "gravity.mesh = {} does not fit the particles' lattice of {} a side, so aliasing puts false "
      "waves into the force and spikes into P(k); gravity.mesh = {} would not",
      mesh, lattice, mesh_for_lattice(lattice, std::max(mesh - lattice / 2, 4)));
}

/// The Green's function and the assignment of a run under pm.
GravityConfig with_mesh_force(GravityConfig gravity, const Config& request, bool isolated,
                              Remarks& remarks) {
  const bool has_assignment = request.gives("gravity.assignment") || gravity.assignment_order != 2;
  if (isolated && gravity.green == Green::corrected)
    remarks.note("no effect on an isolated mesh: gravity.green");
  if (isolated || (!gravity.green && has_assignment)) gravity.green = Green::plain;
  gravity.green = gravity.green.value_or(Green::corrected);
  if (gravity.green == Green::corrected && !has_assignment) gravity.assignment_order = 4;
  return gravity;
}

int choose_mesh(const GravityConfig& gravity, const InputFacts& facts) {
  const bool is_treepm = gravity.method == GravityMethod::treepm;
  const int mesh = gravity.mesh ? *gravity.mesh : default_mesh(is_treepm, facts);
  if (is_treepm && mesh < smallest_mesh)
    refuse("gravity.mesh: treepm needs at least {}, not {}", smallest_mesh, mesh);
  if (facts.universe.isolated && (mesh < smallest_mesh || mesh > largest_padded_mesh)) {
    refuse("gravity.mesh: an isolated run takes {} to {}, not {}", smallest_mesh,
           largest_padded_mesh, mesh);
  }
  return mesh;
}

void check_system_is_resolved(int mesh, const InputFacts& facts, Remarks& remarks) {
  const Universe& universe = facts.universe;
  const double cell = universe.box_size / mesh;
  if (universe.isolated && facts.labels->count > 1 && universe.radius < 4 * cell) {
    remarks.warn(
        "a cell of the mesh is {:.3g} wide and the system's median radius {:.3g}, so its gravity "
        "is blurred away: set gravity.method = \"tree\" and a softening, or raise gravity.mesh "
        "from {} to {:.0f}",
        cell, universe.radius, mesh, 2 * std::ceil(2 * universe.box_size / universe.radius));
  }
  if (universe.isolated || universe.cosmology || facts.generator || facts.labels->count < 512)
    return;
  // A Gaussian clump of that radius has half the amplitude of a point in a wave of 14 cells.
  if (wave_amplitude(facts.position_sample, universe.box_size, std::max(mesh / 14, 1)) > 0.5) {
    remarks.warn(
        "most of the particles lie within four cells of one point, so their gravity is blurred "
        "away: set gravity.method = \"treepm\" and a softening, or raise gravity.mesh from {}",
        mesh);
  }
}

void check_softening(const GravityConfig& gravity, bool is_adaptive, const InputFacts& facts) {
  constexpr double spline_radius = 2.8;
  const Universe& universe = facts.universe;
  for (const TypeRange& range : facts.labels->types) {
    if (is_adaptive && gravity.softening_of(range.type) == 0) {
      refuse(
          "gravity.softening: it is 0 for type {}, and adaptive steps are measured by it; give "
          "a softening, or time.steps",
          range.type);
    }
  }
  const double largest = largest_softening(gravity.softening, facts.labels->types);
  const double most = universe.box_size / (4 * spline_radius);
  if (!universe.isolated && largest > most) {
    refuse("gravity.softening: {} is too large for a periodic box of {}; the limit is {:.6g}",
           largest, universe.box_size, most);
  }
}

}  // namespace

GravityConfig choose_gravity(const Config& request, const TimeConfig& time, const InputFacts& facts,
                             Remarks& remarks) {
  GravityConfig gravity = request.gravity;
  if (!gravity.idle_keys.empty()) {
    remarks.note("no effect under {}: {}", config::name_in(config::method_names, gravity.method),
                 listed(gravity.idle_keys));
  }
  if (gravity.method == GravityMethod::none) return gravity;
  if (gravity.has_mesh()) gravity.mesh = choose_mesh(gravity, facts);
  if (gravity.method == GravityMethod::pm) {
    if (time.steps != 0) {
      check_aliasing(*gravity.mesh, facts.lattice_side, remarks);
      check_system_is_resolved(*gravity.mesh, facts, remarks);
    }
    return with_mesh_force(gravity, request, facts.universe.isolated, remarks);
  }
  gravity.softening = facts.keys.softening;
  check_softening(gravity, time.accuracy.has_value(), facts);
  if (gravity.method != GravityMethod::treepm) return gravity;
  gravity.lattice_correction = request.corrects_lattice();
  if (request.corrects_lattice() && time.steps != 0 && !has_smooth_start(*gravity.mesh, facts)) {
    remarks.note(
        "no effect: gravity.lattice_correction, which needs a comoving run from a lattice of at "
        "least 8 a side, and a gravity.mesh that is a multiple of that side");
  }
  return gravity;
}

}  // namespace gpusim
