#include "sim/plan/choose_method.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>

#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "sim/plan/choices.hpp"
#include "sim/plan/choose_hermite.hpp"
#include "sim/plan/lattice.hpp"
#include "sim/plan/note_choice.hpp"

namespace gpusim {
namespace {

struct ChosenMethod {
  GravityMethod method;
  std::string why;
};

ChosenMethod method_of_isolated(const Config& request, const InputFacts& facts) {
  if (request.output.density) {
    if (request.time.steps == 0) return {GravityMethod::pm, "the density field is a mesh's"};
    refuse(
        "output.fields: \"density\" is a mesh's, and a mesh blurs the gravity of an isolated "
        "system; leave it out, or set gravity.method = \"pm\"");
  }
  if (facts.are_tracers) return {GravityMethod::none, "the particles are tracers, without mass"};
  if (facts.labels->count <= kMostForDirectSums)
    return {GravityMethod::direct, "the system is isolated, and exact sums are cheap for so few"};
  if (are_point_masses(request, facts))
    return {GravityMethod::direct, "point masses need exact sums"};
  return {GravityMethod::tree, "the system is isolated, and too large for direct sums"};
}

/// A key that is given, and means nothing to a mesh alone.
const char* key_of_pairs(const Config& request) {
  if (!request.gravity.softening.empty()) return "gravity.softening";
  for (const char* key : {"gravity.kernel", "gravity.tolerance"}) {
    if (request.gives(key)) return key;
  }
  if (request.gravity.lattice_correction == true) return "gravity.lattice_correction";
  if (request.time.steps == 0) return nullptr;
  if (request.time.accuracy) return "time.accuracy";
  return request.time.stepping == Stepping::individual ? "time.stepping" : nullptr;
}

ChosenMethod method_of_box(const Config& request, const InputFacts& facts) {
  const OutputConfig& output = request.output;
  const bool is_compact = request.particles.precision == PositionPrecision::compact &&
                          request.is_users_choice("particles.precision");
  if (!request.time.steps && !is_compact) return {GravityMethod::treepm, "the box is periodic"};
  if (const char* key = key_of_pairs(request))
    return {GravityMethod::treepm, fmt::format("the box is periodic, and {} is given", key)};
  const bool moves = request.time.steps != 0;
  if (!moves && !output.acceleration && !output.potential)
    return {GravityMethod::pm, "no steps are taken, and it costs least"};
  if (moves && (output.halos || output.were_halos_asked_for))
    return {GravityMethod::treepm, "halos need forces below the mesh"};
  if (facts.is_zoom || (starts_as_zoom(facts) && facts.labels->count >= kFewestOfAField))
    return {GravityMethod::treepm, "no one mesh suits the coarse and the fine particles of a zoom"};
  const int mesh = request.gravity.mesh.value_or(default_mesh(false, facts));
  if (mesh >= kSmallestMesh && is_blurred_in_box(mesh, facts))
    return {GravityMethod::treepm, "most particles lie within a few cells of a mesh"};
  if (is_compact) return {GravityMethod::pm, "compact particles take no other"};
  return {GravityMethod::pm, "the box is periodic, and time.steps is given"};
}

/// The fewest cells that hold half of the points.
double cells_holding_half(const Vectors& points, double cell) {
  std::map<std::array<int, 3>, std::size_t> by_cell;
  for (const auto& [x, y, z] : points)
    ++by_cell[{static_cast<int>(x / cell), static_cast<int>(y / cell), static_cast<int>(z / cell)}];
  std::vector<std::size_t> counts;
  counts.reserve(by_cell.size());
  for (const auto& [place, count] : by_cell) counts.push_back(count);
  std::ranges::sort(counts, std::greater());
  std::size_t cells = 0;
  for (std::size_t held = 0; 2 * held < points.size(); ++cells) held += counts[cells];
  return static_cast<double>(cells);
}

}  // namespace

GravityMethod choose_method(const Config& request, const InputFacts& facts, Remarks& remarks) {
  if (request.gravity.method != GravityMethod::automatic) return request.gravity.method;
  const auto [method, why] =
      facts.universe.isolated ? method_of_isolated(request, facts) : method_of_box(request, facts);
  note_choice(remarks, "gravity.method", in_quotes(config::name_in(config::method_names, method)),
              why);
  return method;
}

Config with_isolated_method(Config request, const InputFacts& facts) {
  Remarks said_by_the_plan;
  // A stated "auto" must not pass for the user's choice of what replaces it.
  if (!request.is_users_choice("gravity.method")) std::erase(request.given_keys, "gravity.method");
  if (facts.universe.isolated)
    request.gravity.method = choose_method(request, facts, said_by_the_plan);
  return request;
}

bool is_blurred_in_box(int mesh, const InputFacts& facts) {
  const Universe& universe = facts.universe;
  const Vectors& points = facts.position_sample;
  if (universe.isolated || universe.cosmology || points.size() < 2) return false;
  const auto count = static_cast<double>(points.size());
  // A Gaussian clump with a half-mass radius of four cells has half the amplitude of a point in a
  // wave of 14 cells. Among few points, chance gives more than that.
  const double by_chance = std::clamp(3 / std::sqrt(count), 0.5, 0.9);
  if (wave_amplitude(points, universe.box_size, std::max(mesh / 14, 1)) > by_chance) return true;
  // The waves of several clumps may cancel. Half of an even spread takes over a sixth of the cells,
  // or of the points if those are fewer.
  constexpr double kCellsOfClump = 270;
  return cells_holding_half(points, universe.box_size / mesh) <
         std::min(kCellsOfClump, std::min(count, std::pow(mesh, 3)) / 24);
}

}  // namespace gpusim
