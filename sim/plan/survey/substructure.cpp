#include "sim/plan/survey/substructure.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "kernels/physics/body.hpp"
#include "sim/plan/choose_softening.hpp"

namespace gpusim {
namespace {

constexpr std::size_t kNeighbours = 16;

using PointMasses = std::vector<PointMass>;

double square_distance(const PointMass& a, const PointMass& b) {
  const double x = a.position[0] - b.position[0], y = a.position[1] - b.position[1],
               z = a.position[2] - b.position[2];
  return x * x + y * y + z * z;
}

/// Makes a k-d tree of them: the middle one splits the rest along `axis`, and so on in each half.
void sort_into_tree(std::span<PointMass> bodies, int axis) {
  if (bodies.size() < 2) return;
  const std::size_t middle = bodies.size() / 2;
  std::ranges::nth_element(bodies, bodies.begin() + static_cast<std::ptrdiff_t>(middle), {},
                           [&](const PointMass& body) { return body.position[axis]; });
  sort_into_tree(bodies.first(middle), (axis + 1) % 3);
  sort_into_tree(bodies.subspan(middle + 1), (axis + 1) % 3);
}

/// A heap of square distances.
using NearestHeap = std::array<std::pair<double, const PointMass*>, kNeighbours>;

void search(std::span<const PointMass> tree, int axis, const PointMass& centre,
            NearestHeap& nearest) {
  if (tree.empty()) return;
  const std::size_t middle = tree.size() / 2;
  const PointMass& body = tree[middle];
  const double square = square_distance(body, centre);
  if (&body != &centre && square < nearest.front().first) {
    std::ranges::pop_heap(nearest);
    nearest.back() = {square, &body};
    std::ranges::push_heap(nearest);
  }
  const double beyond = centre.position[axis] - body.position[axis];
  const auto below = tree.first(middle), above = tree.subspan(middle + 1);
  search(beyond < 0 ? below : above, (axis + 1) % 3, centre, nearest);
  if (beyond * beyond < nearest.front().first)
    search(beyond < 0 ? above : below, (axis + 1) % 3, centre, nearest);
}

struct Neighbourhood {
  const PointMass* body = nullptr;
  const PointMass* nearest = nullptr;
  double radius = 0;     ///< It holds kNeighbours.
  double dimension = 3;  ///< 2 in a thin disc, and 1 on a ring.
};

std::vector<Neighbourhood> find_neighbourhoods(const PointMasses& tree) {
  constexpr double kLogOfVolumes = 1.48;  // Out to the 16th and the 4th of random points.
  std::vector<Neighbourhood> all(tree.size());
  std::vector<NearestHeap> neighbours(tree.size());
#pragma omp parallel for
  for (std::size_t i = 0; i < tree.size(); ++i) {
    NearestHeap& nearest = neighbours[i];
    nearest.fill({INFINITY, nullptr});
    search(tree, 0, tree[i], nearest);
    std::ranges::sort_heap(nearest);
  }
#pragma omp parallel for
  for (std::size_t i = 0; i < tree.size(); ++i) {
    double log_of_radii = 0;  // The neighbours' mean: one particle's is too noisy.
    for (const auto& [square, body] : neighbours[i]) {
      const NearestHeap& theirs = neighbours[body - tree.data()];
      log_of_radii += std::log(theirs.back().first / theirs[3].first) / (2 * kNeighbours);
    }
    all[i] = {&tree[i], neighbours[i].front().second, std::sqrt(neighbours[i].back().first),
              std::fmin(std::fmax(kLogOfVolumes / log_of_radii, 1), 3)};
  }
  // Particles that share one place have no scale.
  std::erase_if(all, [](const Neighbourhood& one) { return one.radius == 0; });
  return all;
}

/// Whether most of what surrounds `centre` lies within a few softenings. In a cusp it does not.
bool is_small_clump(const PointMass& centre, const PointMasses& bodies, double softening) {
  std::array<std::size_t, 3> within{};  // 1, 3 and 9 softenings.
  for (const PointMass& body : bodies) {
    const double square = square_distance(body, centre) / (softening * softening);
    within[0] += square < 1 ? 1 : 0;
    within[1] += square < 9 ? 1 : 0;
    within[2] += square < 81 ? 1 : 0;
  }
  const auto holds_most = [&](int i) {
    return within[i] > kNeighbours && 2 * within[i] > within[i + 1];
  };
  return holds_most(0) || holds_most(1);
}

double spacing_in_clumps(std::vector<Neighbourhood> places, const PointMasses& bodies,
                         double thinning, double spacing) {
  constexpr double kFarDenser = 0.4;  // In spacing.
  constexpr std::size_t kProbes = 256;
  const double per_radius = std::cbrt(4 * std::numbers::pi / 3 / (kNeighbours * thinning));
  std::erase_if(places, [&](auto& one) { return per_radius * one.radius > kFarDenser * spacing; });
  std::ranges::stable_sort(places, {}, &Neighbourhood::radius);
  for (std::size_t i = 0; i < places.size(); i += 1 + places.size() / kProbes) {
    if (is_small_clump(*places[i].body, bodies, kShareOfDenseSpacing * spacing))
      return per_radius * places[i].radius;
  }
  return spacing;
}

/// Neighbours in a cold system are bound too, but fall almost straight at each other.
bool is_binary_within(const KeplerOrbit& orbit, double size) {
  return orbit.is_bound && orbit.farthest < size && orbit.closest > 0.02 * orbit.farthest;
}

TightPairs pairs_beyond_chance(const std::vector<Neighbourhood>& places, double softening,
                               const Universe& universe) {
  std::vector<std::pair<double, double>> pairs;  // Distance over the radius, and pericentre.
  for (const Neighbourhood& place : places) {
    if (place.nearest < place.body) continue;  // Each pair once.
    if (place.body->mass + place.nearest->mass == 0) continue;
    const KeplerOrbit orbit = kepler_orbit(*place.body, *place.nearest, universe, INFINITY);
    if (is_binary_within(orbit, softening))
      pairs.emplace_back(orbit.distance / place.radius, orbit.closest);
  }
  std::ranges::sort(pairs);
  TightPairs found;
  for (std::size_t count = 1; count <= pairs.size(); count += 1 + count / 2) {
    double by_chance = 0;  // So many pairs of random points are as close.
    for (const Neighbourhood& place : places)
      by_chance += 0.5 * kNeighbours * std::pow(pairs[count - 1].first, place.dimension);
    // Chernoff's bound on the odds of so many.
    const auto n = static_cast<double>(count);
    if (n < 4 * by_chance || std::pow(std::numbers::e * by_chance / n, n) > 0.03) continue;
    found = {static_cast<std::int64_t>(count),
             std::ranges::min(std::span(pairs).first(count), {}, [](auto& pair) {
               return pair.second;
             }).second};
  }
  return found;
}

}  // namespace

Substructure find_substructure(const PointMasses& sample, double thinning, double spacing,
                               const Universe& universe) {
  if (sample.size() <= kNeighbours) return {spacing};
  PointMasses tree = sample;
  sort_into_tree(tree, 0);
  const std::vector<Neighbourhood> places = find_neighbourhoods(tree);
  const double finest = spacing_in_clumps(places, tree, thinning, spacing);
  return {finest, pairs_beyond_chance(places, kShareOfDenseSpacing * finest, universe)};
}

TightPairs find_pairs_beyond_chance(PointMasses sample, double softening,
                                    const Universe& universe) {
  if (sample.size() <= kNeighbours) return {};
  sort_into_tree(sample, 0);
  return pairs_beyond_chance(find_neighbourhoods(sample), softening, universe);
}

TightPairs find_tight_pairs(const PointMasses& bodies, double softening, const Universe& universe) {
  TightPairs found{.pericentre = INFINITY};
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const KeplerOrbit orbit = kepler_orbit(bodies[i], bodies[j], universe, INFINITY);
      if (is_binary_within(orbit, Softening::kSplineRadius * softening))
        found = {found.count + 1, std::min(found.pericentre, orbit.closest)};
    }
  }
  return found;
}

TightPairs find_satellites(const PointMasses& heavy, const PointMasses& sample, double softening,
                           const InputFacts& facts) {
  TightPairs found{.pericentre = INFINITY};
  for (const PointMass& body : heavy) {
    // To be bound to the softened body is to be slower than the first.
    const double least2 =
        std::max(2 * facts.universe.gravitational_constant * body.mass / softening,
                 4 * facts.typical_speed * facts.typical_speed);
    for (const PointMass& other : sample) {
      const auto &v = other.velocity, &own = body.velocity;
      if (std::hypot(v[0] - own[0], v[1] - own[1], v[2] - own[2]) < std::sqrt(least2)) continue;
      const KeplerOrbit orbit = kepler_orbit(body, other, facts.universe, INFINITY);
      if (orbit.is_bound && orbit.closest > 0)
        found = {found.count + 1, std::min(found.pericentre, orbit.closest)};
    }
  }
  return found;
}

}  // namespace gpusim
