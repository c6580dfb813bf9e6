#include "io/config/key_table.hpp"
#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "sim/initial/zoom.hpp"
#include "sim/plan/choices.hpp"
#include "sim/plan/choose_method.hpp"
#include "sim/plan/lattice.hpp"
#include "sim/plan/note_choice.hpp"

namespace gpusim {
namespace {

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

void check_aliasing(int mesh, int lattice, Remarks& remarks) {
  if (lattice == 0 || mesh_fits_lattice(mesh, lattice)) return;
  remarks.warn(
      "gravity.mesh = {} does not fit the particles' lattice of {} a side, so aliasing puts false "
      "waves into the force and spikes into P(k); gravity.mesh = {} would not",
      mesh, lattice, mesh_for_lattice(lattice, std::max(mesh - lattice / 2, 4)));
}

/// The Green's function and the assignment of a run with a mesh.
GravityConfig with_mesh_force(GravityConfig gravity, const Config& request, bool isolated,
                              Remarks& remarks) {
  if (gravity.method == GravityMethod::pm) {
    if (isolated && gravity.green == Green::corrected)
      remarks.note("no effect on an isolated mesh: gravity.green");
    if (!isolated && !gravity.green) {
      note_choice(remarks, "gravity.green", R"("corrected")",
                  "it makes up for the mesh's smoothing of short waves");
    }
    gravity.green = isolated ? Green::plain : gravity.green.value_or(Green::corrected);
  }
  if (request.gives("gravity.assignment") || gravity.green == Green::plain) return gravity;
  // An order other than the member's first was set by a caller.
  if (gravity.assignment_order == GravityConfig().assignment_order) gravity.assignment_order = 4;
  if (gravity.assignment_order == 4)
    note_choice(remarks, "gravity.assignment", R"("pcs")", "it aliases least");
  return gravity;
}

int choose_mesh(const GravityConfig& gravity, const InputFacts& facts, Remarks& remarks) {
  const bool is_treepm = gravity.method == GravityMethod::treepm;
  const int mesh = gravity.mesh ? *gravity.mesh : default_mesh(is_treepm, facts);
  if (!gravity.mesh) {
    note_choice(remarks, "gravity.mesh", mesh,
                fmt::format("{:.2g} cells to a mean spacing{}",
                            mesh / std::cbrt(static_cast<double>(facts.labels->count)),
                            facts.lattice_side > 0 ? ", and it fits the lattice" : ""));
  }
  if (is_treepm && mesh < kSmallestMesh)
    refuse("gravity.mesh: treepm needs at least {}, not {}", kSmallestMesh, mesh);
  if (facts.universe.isolated && (mesh < kSmallestMesh || mesh > largest_padded_mesh)) {
    refuse("gravity.mesh: an isolated run takes {} to {}, not {}", kSmallestMesh,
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
        "is blurred away: set gravity.method = \"tree\", or raise gravity.mesh "
        "from {} to {:.0f}",
        cell, universe.radius, mesh, 2 * std::ceil(2 * universe.box_size / universe.radius));
  }
  if (is_blurred_in_box(mesh, facts)) {
    remarks.warn(
        "most of the particles lie within four cells of one point, so their gravity is blurred "
        "away: set gravity.method = \"treepm\", or raise gravity.mesh from {}",
        mesh);
  }
}

/// The least mesh is so fine for a few particles that the usual cutoff would fall short of their
/// neighbours. The mesh then carries the strongest forces, and errs by three times the tolerance.
double choose_treepm_tolerance(const Config& request, int mesh, const InputFacts& facts,
                               Remarks& remarks) {
  constexpr double kForFew = 3e-5;  // The cutoff is then about a quarter of the box.
  const double tolerance = request.gravity.tolerance;
  const bool is_open = !request.gives("gravity.tolerance") && !request.gravity.mesh &&
                       tolerance == GravityConfig().tolerance;
  if (!is_open || mesh < 4.1 * std::cbrt(static_cast<double>(facts.labels->count)))
    return tolerance;
  note_choice(remarks, "gravity.tolerance", kForFew, "so few particles need a wide cutoff");
  return kForFew;
}

void note_idle_keys(const Config& request, const GravityConfig& gravity, Remarks& remarks) {
  Config chosen = request;
  chosen.gravity = gravity;
  std::vector<std::string> idle;
  for (const config::Key& key : config::fixed_keys()) {
    if (key.table == "gravity" && request.gives(key.full_name()) && !key.applies_to(chosen))
      idle.push_back(key.full_name());
  }
  if (idle.empty()) return;
  remarks.note("no effect under {}: {}", config::name_in(config::method_names, gravity.method),
               listed(idle));
}

}  // namespace

// A mesh that does not fit a lattice aliases the lattice's harmonics into waves of the force.
int default_mesh(bool is_treepm, const InputFacts& facts) {
  const std::int64_t count = facts.labels->count;
  // TreePM's cells to a mean spacing. With two, a billion particles would not fit in 80 GB.
  const std::int64_t cells = count > std::int64_t{1} << 29U ? 1 : 2;
  // A comoving run's lattice may be too far displaced to be seen.
  const int lattice = facts.lattice_side > 0 ? facts.lattice_side
                      : facts.zoom
                          ? facts.zoom->region.side / facts.zoom->region.levels.back().width
                      : facts.universe.cosmology && !facts.generator ? exact_cube_root(count)
                                                                     : 0;
  if (lattice > 1) {
    const auto spacings = static_cast<int>(std::lround(std::cbrt(static_cast<double>(count))));
    const int side =
        mesh_for_lattice(lattice, is_treepm ? std::max<int>(48, cells * spacings) : kSmallestMesh);
    if (side <= largest_mesh) return side;
  }
  return std::min(largest_mesh, is_treepm ? smooth_side(48, cells * cells * cells * count)
                                          : smooth_side(kSmallestMesh, count));
}

GravityConfig choose_gravity(const Config& request, const InputFacts& facts, Remarks& remarks) {
  GravityConfig gravity = request.gravity;
  gravity.method = choose_method(request, facts, remarks);
  note_idle_keys(request, gravity, remarks);
  if (!facts.keys.softening.empty()) gravity.softening = facts.keys.softening;
  if (gravity.method == GravityMethod::none || gravity.method == GravityMethod::pm)
    gravity.softening.clear();
  if (!gravity.has_mesh()) {
    gravity.mesh.reset();
    return gravity;
  }
  gravity.mesh = choose_mesh(gravity, facts, remarks);
  const bool moves = request.time.steps != 0;
  if (gravity.method == GravityMethod::pm && moves) {
    check_aliasing(*gravity.mesh, facts.lattice_side, remarks);
    check_system_is_resolved(*gravity.mesh, facts, remarks);
  }
  if (gravity.method == GravityMethod::treepm) {
    gravity.green.reset();
    gravity.tolerance = choose_treepm_tolerance(request, *gravity.mesh, facts, remarks);
    gravity.lattice_correction = gravity.lattice_correction.value_or(request.generates_lpt());
    const bool corrects = *gravity.lattice_correction && moves;
    if (corrects && has_smooth_start(*gravity.mesh, facts)) {
      if (!request.gravity.lattice_correction) {
        note_choice(remarks, "gravity.lattice_correction", true,
                    "a generated lattice should grow as a fluid does");
      }
    } else if (corrects) {
      remarks.note(
          "no effect: gravity.lattice_correction, which needs a comoving run from a lattice of at "
          "least 8 a side, and a gravity.mesh that is a multiple of that side");
    }
  }
  return with_mesh_force(gravity, request, facts.universe.isolated, remarks);
}

}  // namespace gpusim
