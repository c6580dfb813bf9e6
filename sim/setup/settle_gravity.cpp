#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "sim/setup/lattice.hpp"
#include "sim/setup/lattice_correction.hpp"
#include "sim/setup/settle.hpp"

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

/// One that beats against a lattice turns the lattice's harmonics into waves of the force.
int default_mesh(const Setup& setup) {
  const std::int64_t count = setup.labels.count;
  const bool is_treepm = setup.config.gravity.method == GravityMethod::treepm;
  // TreePM's cells to a mean spacing. With two, a billion particles would not fit in 80 GB.
  const std::int64_t cells = count > std::int64_t{1} << 29U ? 1 : 2;
  // A comoving run's lattice may be too far displaced to be seen.
  const int lattice = setup.lattice_side > 0                   ? setup.lattice_side
                      : setup.universe.cosmology && setup.file ? exact_cube_root(count)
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
      "gravity.mesh = {} beats against the particles' lattice of {} a side, which puts false waves "
      "into the force and spikes into P(k); gravity.mesh = {} would not",
      mesh, lattice, mesh_for_lattice(lattice, std::max(mesh - lattice / 2, 4)));
}

void resolve_green(Config& config, bool isolated, Remarks& remarks) {
  GravityConfig& gravity = config.gravity;
  const bool has_assignment = gravity.has_assignment || gravity.assignment_order != 2;
  if (isolated && gravity.green == Green::corrected)
    remarks.note("no effect on an isolated mesh: gravity.green");
  if (isolated || (!gravity.green && has_assignment)) gravity.green = Green::plain;
  gravity.green = gravity.green.value_or(Green::corrected);
  if (gravity.green == Green::corrected && !has_assignment) gravity.assignment_order = 4;
}

void settle_mesh(Setup& setup) {
  GravityConfig& gravity = setup.config.gravity;
  const bool isolated = setup.universe.isolated;
  const bool is_treepm = gravity.method == GravityMethod::treepm;
  if (!isolated) setup.lattice_side = find_lattice(setup);
  if (!gravity.mesh) gravity.mesh = default_mesh(setup);
  if (is_treepm && *gravity.mesh < smallest_mesh) {
    refuse("gravity.mesh: treepm needs at least {}, not {}", smallest_mesh, *gravity.mesh);
  }
  if (isolated && (*gravity.mesh < smallest_mesh || *gravity.mesh > largest_padded_mesh)) {
    refuse("gravity.mesh: an isolated run takes {} to {}, not {}", smallest_mesh,
           largest_padded_mesh, *gravity.mesh);
  }
}

/// Makes a list that type numbers can index.
void cover_types(std::vector<double>& softening, const std::vector<TypeRange>& types,
                 Remarks& remarks) {
  const int last_type = types.back().type;
  if (softening.size() == 1 || std::ssize(softening) > last_type) return;
  if (softening.size() != types.size()) {
    refuse("gravity.softening: {} values do not reach type {}; list one for each type from 0",
           softening.size(), last_type);
  }
  std::vector<double> by_number(last_type + 1);
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i < types.size(); ++i) {
    by_number[types[i].type] = softening[i];
    pairs.push_back(fmt::format("{} for type {}", softening[i], types[i].type));
  }
  remarks.note("gravity.softening is taken as {}", listed(pairs));
  softening = by_number;
}

void check_softening(const Setup& setup) {
  constexpr double spline_radius = 2.8;
  const GravityConfig& gravity = setup.config.gravity;
  for (const TypeRange& range : setup.labels.types) {
    if (setup.config.time.accuracy && gravity.softening_of(range.type) == 0) {
      refuse(
          "gravity.softening: it is 0 for type {}, and adaptive steps are measured by it; give "
          "a softening, or time.steps",
          range.type);
    }
  }
  const double most = setup.universe.box_size / (4 * spline_radius);
  if (!setup.universe.isolated && largest_softening(setup) > most) {
    refuse("gravity.softening: {} is too large for a periodic box of {}; the limit is {:.6g}",
           largest_softening(setup), setup.universe.box_size, most);
  }
}

}  // namespace

double largest_softening(const Setup& setup) {
  double largest = 0;
  for (const TypeRange& range : setup.labels.types) {
    largest = std::max(largest, setup.config.gravity.softening_of(range.type));
  }
  return largest;
}

void settle_gravity(Setup& setup, Remarks& remarks) {
  GravityConfig& gravity = setup.config.gravity;
  if (!gravity.idle_keys.empty()) {
    remarks.note("no effect under {}: {}", config::name_in(config::method_names, gravity.method),
                 listed(gravity.idle_keys));
  }
  if (gravity.method == GravityMethod::none) return;
  if (gravity.has_mesh()) settle_mesh(setup);
  if (gravity.method == GravityMethod::pm) {
    if (setup.config.time.steps != 0) check_aliasing(*gravity.mesh, setup.lattice_side, remarks);
    return resolve_green(setup.config, setup.universe.isolated, remarks);
  }
  cover_types(gravity.softening, setup.labels.types, remarks);
  check_softening(setup);
  resolve_lattice_correction(setup, remarks);
}

}  // namespace gpusim
