// How finely the particles sample their system. Every sample is of fixed rows, so that it is the
// same on any number of ranks.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ostream>
#include <set>

#include "io/input/fault.hpp"
#include "kernels/physics/body.hpp"
#include "sim/plan/choose_hermite.hpp"
#include "sim/plan/choose_method.hpp"
#include "sim/plan/choose_softening.hpp"
#include "sim/plan/survey/stages.hpp"
#include "sim/plan/survey/substructure.hpp"
#include "sim/system/scales.hpp"

namespace gpusim {
namespace {

/// Up to so many bodies are point masses, and more are a sample of a smooth system.
constexpr std::size_t kFewBodies = 256;

/// Fewer say little of their spacing.
constexpr std::int64_t kFewestOfAType = 64;

/// A softening of this share of its pericentre leaves an orbit Newtonian, with enough steps.
constexpr double kShareOfOrbit = 0.05;

/// This rank's share of up to `most` rows, one from each of as many equal stretches. The golden
/// ratio keeps them out of step with the rows of a lattice.
std::vector<std::int64_t> spread_rows(const Interval& rows, const Interval& own,
                                      std::int64_t most = 1 << 14) {
  const std::int64_t size = std::min<std::int64_t>(rows.count, most);
  std::vector<std::int64_t> chosen;
  for (std::int64_t i = 0; i < size; ++i) {
    const std::int64_t first = i * rows.count / size;
    const std::int64_t next = (i + 1) * rows.count / size;
    const auto stretch = static_cast<double>(next - first);
    const double share = std::fmod(static_cast<double>(i) * std::numbers::phi, 1);
    const std::int64_t row = rows.first + first + static_cast<std::int64_t>(share * stretch);
    if (row >= own.first && row < own.end()) chosen.push_back(row);
  }
  return chosen;
}

/// `rows` ascend. `unit` is any typical value.
template <auto Read = &PhaseSpaceSource::read_positions>
Vectors vectors_of(const std::vector<std::int64_t>& rows, PhaseSpaceSource& source, double unit) {
  constexpr std::int64_t kPiece = 1 << 16;
  std::vector<float> x(kPiece), y(kPiece), z(kPiece);
  Vectors values;
  Interval piece;
  for (const std::int64_t row : rows) {
    if (row >= piece.end()) {
      piece = {row, std::min(kPiece, rows.back() + 1 - row)};
      (source.*Read)(piece.first, piece.count, unit, {x.data(), y.data(), z.data()});
    }
    const std::int64_t i = row - piece.first;
    values.push_back({unit * x[i], unit * y[i], unit * z[i]});
  }
  return values;
}

/// The value that this share of the positive ones stay below; 0 if there are none.
double low_quantile(std::vector<double> values, double share) {
  std::erase(values, 0.0);
  if (values.empty()) return 0;
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place);
  return *place;
}

/// The number density to the power -1/3 that the densest 2 % of `count` particles exceed, from
/// the neighbours in a sample of them. It sees a cusp, the thickness of a disc, and each of
/// several clumps.
double dense_spacing(const Vectors& sample, std::int64_t count) {
  const std::size_t neighbours = std::min<std::size_t>(16, sample.size() / 4);
  if (neighbours == 0) return 0;
  const std::size_t probes = std::min<std::size_t>(sample.size(), 1024);
  const double within = static_cast<double>(neighbours) * static_cast<double>(count) /
                        static_cast<double>(sample.size());
  std::vector<double> spacings(probes);
#pragma omp parallel for
  for (std::size_t probe = 0; probe < probes; ++probe) {
    const auto& centre = sample[probe * sample.size() / probes];
    std::vector<double> nearest(neighbours + 1, INFINITY);  // A heap of squares, with its own 0.
    for (const auto& point : sample) {
      const double x = point[0] - centre[0], y = point[1] - centre[1], z = point[2] - centre[2];
      const double square = x * x + y * y + z * z;
      if (square >= nearest.front()) continue;
      std::ranges::pop_heap(nearest);
      nearest.back() = square;
      std::ranges::push_heap(nearest);
    }
    spacings[probe] = std::sqrt(nearest.front()) * std::cbrt(4 * std::numbers::pi / 3 / within);
  }
  return low_quantile(spacings, 0.02);
}

double typical_length(const Universe& universe) {
  return universe.isolated ? universe.radius : universe.box_size;
}

/// Without a `source`, only the masses are looked at.
std::vector<TypeScales> measure_types(const InputFacts& facts, PhaseSpaceSource* source) {
  const ParticleLabels& labels = *facts.labels;
  std::vector<TypeScales> types;
  std::int64_t first = 0;
  for (const TypeRange& range : labels.types) {
    const auto rows = spread_rows({first, range.count}, facts.ranks.share(labels.count));
    std::vector<double> masses(rows.size());
    std::ranges::transform(rows, masses.begin(), [&](auto row) { return labels.mass(row); });
    TypeScales& type = types.emplace_back();
    type.light_mass = low_quantile(facts.ranks.join(masses), 1e-3);
    if (source != nullptr && type.light_mass > 0 && range.count >= kFewestOfAType) {
      const Vectors own = vectors_of(rows, *source, typical_length(facts.universe));
      type.dense_spacing = dense_spacing(facts.ranks.join(own), range.count);
    }
    first += range.count;
  }
  if (source != nullptr &&
      std::ranges::max(types, {}, &TypeScales::dense_spacing).dense_spacing == 0) {
    const auto rows = spread_rows({0, labels.count}, facts.ranks.share(labels.count));
    const Vectors own = vectors_of(rows, *source, typical_length(facts.universe));
    const double of_all = dense_spacing(facts.ranks.join(own), labels.count);
    for (TypeScales& type : types) type.dense_spacing = of_all;
  }
  return types;
}

PointMass read_body(std::int64_t row, const InputFacts& facts, PhaseSpaceSource& source) {
  const auto columns = [](std::array<float, 3>& values) {
    return PhaseSpaceSource::Columns{&values[0], &values[1], &values[2]};
  };
  const double length = nearest_power_of_two(typical_length(facts.universe));
  const double speed = nearest_power_of_two(facts.typical_speed);
  std::array<float, 3> rounded{}, remainder{}, velocity{};
  source.read_extended(row, 1, length, columns(rounded), columns(remainder));
  source.read_velocities(row, 1, speed, columns(velocity));
  PointMass body{.mass = facts.labels->mass(row)};
  for (int axis = 0; axis < 3; ++axis) {
    body.position[axis] = length * (static_cast<double>(rounded[axis]) + remainder[axis]);
    body.velocity[axis] = speed * velocity[axis];
  }
  return body;
}

/// Up to kFewBodies, the heaviest first. None where many particles are much alike.
std::vector<PointMass> read_heaviest(const InputFacts& facts, PhaseSpaceSource& source) {
  const ParticleLabels& labels = *facts.labels;
  if (kFewBodies * facts.heaviest_mass < kNearlyAllMass * labels.total_mass &&
      facts.heaviest_mass <= 10 * facts.lightest_mass)
    return {};
  const Interval own = facts.ranks.share(labels.count);
  std::set<std::pair<double, std::int64_t>> heaviest;  // Minus the mass, and the row.
  for (std::int64_t row = own.first; row < own.end(); ++row) {
    if (heaviest.size() == kFewBodies && -labels.mass(row) >= heaviest.rbegin()->first) continue;
    heaviest.emplace(-labels.mass(row), row);
    if (heaviest.size() > kFewBodies) heaviest.erase(std::prev(heaviest.end()));
  }
  std::vector<PointMass> bodies;
  bodies.reserve(heaviest.size());
  for (const auto& [mass, row] : heaviest) bodies.push_back(read_body(row, facts, source));
  bodies = facts.ranks.join(bodies);
  std::ranges::stable_sort(bodies, std::greater(), &PointMass::mass);
  bodies.resize(std::min(bodies.size(), kFewBodies));
  return bodies;
}

/// Dozens of like bodies that start almost at rest stand for a cloud that collapses.
bool is_cold_cloud(const std::vector<PointMass>& bodies, const InputFacts& facts) {
  double squares = 0;  // 1 / N, for N equal masses.
  for (const PointMass& body : bodies) {
    const auto &v = body.velocity, &first = bodies.front().velocity;
    if (std::hypot(v[0] - first[0], v[1] - first[1], v[2] - first[2]) > facts.typical_speed / 10)
      return false;
    squares += std::pow(body.mass / facts.labels->total_mass, 2);
  }
  return 1 / squares > 23.5;
}

/// Up to 2^17 of `rows`, from all ranks.
std::vector<PointMass> sample_bodies(const Interval& rows, const InputFacts& facts,
                                     PhaseSpaceSource& source) {
  const auto own = spread_rows(rows, facts.ranks.share(facts.labels->count), 1 << 17);
  const Vectors positions = vectors_of(own, source, typical_length(facts.universe));
  const Vectors velocities =
      vectors_of<&PhaseSpaceSource::read_velocities>(own, source, facts.typical_speed);
  std::vector<PointMass> bodies(own.size());
  for (std::size_t i = 0; i < own.size(); ++i)
    bodies[i] = {facts.labels->mass(own[i]), positions[i], velocities[i]};
  return facts.ranks.join(bodies);
}

double least_spacing(const std::vector<TypeScales>& types) {
  double least = INFINITY;
  for (const TypeScales& type : types) {
    if (type.dense_spacing > 0) least = std::min(least, type.dense_spacing);
  }
  return least;
}

/// To follow binaries may cost a thousand times as much, so that is for the user to decide.
void require_no_binaries(const TightPairs& pairs, double softening) {
  if (pairs.count == 0) return;
  refuse(
      "gravity.softening: missing; the particles' spacing asks for {:.2g}, which would undo {} or "
      "more bound pairs that come as close as {:.2g}: give 0 to follow them as point masses, "
      "or {:.1g} under a tree or in a box; or {:.2g} if they do not matter",
      softening, pairs.count, pairs.pericentre, kShareOfOrbit * pairs.pericentre, softening);
}

/// The types' scales, lowered to resolve small clumps, and the orbits around a `ruler` that holds
/// most of the mass. If it `guards_pairs`, it throws InputError for binaries.
std::vector<TypeScales> with_substructure(const InputFacts& facts, PhaseSpaceSource& source,
                                          const PointMass* ruler, bool guards_pairs) {
  std::vector<TypeScales> types = facts.type_scales;
  const double least = least_spacing(types);
  if (!std::isfinite(least)) return types;
  double innermost = INFINITY;
  std::int64_t first = 0;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::int64_t count = facts.labels->types[i].count;
    std::vector<PointMass> sample = sample_bodies({first, count}, facts, source);
    first += count;
    const double thinning = static_cast<double>(count) / static_cast<double>(sample.size());
    for (const PointMass& body : sample) {
      if (ruler == nullptr || body.mass == ruler->mass) continue;
      const auto &x = body.position, &centre = ruler->position;
      const double distance = std::hypot(x[0] - centre[0], x[1] - centre[1], x[2] - centre[2]);
      if (distance > 0) innermost = std::min(innermost, distance);
    }
    std::erase_if(sample, [](const PointMass& body) { return body.mass == 0; });
    const double spacing = types[i].dense_spacing > 0 ? types[i].dense_spacing : least;
    const Substructure found = find_substructure(sample, thinning, spacing, facts.universe);
    if (guards_pairs) require_no_binaries(found.pairs, kShareOfDenseSpacing * found.spacing);
    if (found.spacing < spacing) types[i].dense_spacing = found.spacing;
  }
  for (TypeScales& type : types) {
    if (innermost < Softening::kSplineRadius * kShareOfDenseSpacing * type.dense_spacing)
      type.dense_spacing = kShareOfOrbit * innermost / kShareOfDenseSpacing;
  }
  return types;
}

/// For the pairs that a search within each type's massive particles cannot see.
void require_no_mixed_pairs(const std::vector<PointMass>& heavy, double softening,
                            const InputFacts& facts, PhaseSpaceSource& source) {
  const ParticleLabels& labels = *facts.labels;
  require_no_binaries(find_tight_pairs(heavy, softening, facts.universe), softening);
  const bool is_mixed = labels.types.size() > 1 || facts.massive_count < labels.count;
  if (heavy.empty() && !is_mixed) return;
  const std::vector<PointMass> sample = sample_bodies({0, labels.count}, facts, source);
  require_no_binaries(find_satellites(heavy, sample, softening, facts), softening);
  if (is_mixed)
    require_no_binaries(find_pairs_beyond_chance(sample, softening, facts.universe), softening);
}

}  // namespace

InputFacts with_resolution(InputFacts facts, const Config& request,
                           const ParticleSource& particles) {
  const Universe& universe = facts.universe;
  const GravityMethod method = request.gravity.method;
  if (method == GravityMethod::pm || method == GravityMethod::none) return facts;
  const auto source = particles.open(universe);
  if (method == GravityMethod::automatic && request.time.steps > 0 && universe.cosmology) {
    std::ostream silence(nullptr);
    facts.is_zoom = find_halo_linking({*facts.labels, facts.ranks, universe.box_size, source.get()},
                                      {}, Log(silence))
                        .has_value();
  }
  Remarks unsaid;
  if (!request.gravity.softening.empty() || are_point_masses(request, facts) ||
      choose_method(request, facts, unsaid) == GravityMethod::pm)
    return facts;
  // Bodies that are spread over a periodic box stand for a field, however few they are.
  const bool is_compact =
      universe.isolated || (source && !universe.cosmology &&
                            wave_amplitude(facts.position_sample, universe.box_size, 1) > 0.9);
  std::vector<PointMass> heavy;
  if (is_compact) heavy = read_heaviest(facts, *source);
  const double total = facts.labels->total_mass;
  if (mass_of(heavy, heavy.size()) >= kNearlyAllMass * total && !is_cold_cloud(heavy, facts)) {
    facts.few_bodies = heavy;
    return facts;
  }
  heavy.resize(count_heavy(heavy));
  const bool do_heavy_rule = 2 * mass_of(heavy, heavy.size()) > total;
  if (do_heavy_rule && heavy.size() > 1) facts.few_bodies = heavy;
  if (!facts.recorded_softening.empty()) return facts;
  facts.type_scales = measure_types(facts, universe.cosmology ? nullptr : source.get());
  if (!is_compact || facts.generator) return facts;  // Generated systems are smooth.
  const bool guards_pairs = !do_heavy_rule && !request.is_resumed;
  facts.type_scales =
      with_substructure(facts, *source, do_heavy_rule ? heavy.data() : nullptr, guards_pairs);
  const double softening = kShareOfDenseSpacing * least_spacing(facts.type_scales);
  if (guards_pairs) require_no_mixed_pairs(heavy, softening, facts, *source);
  return facts;
}

}  // namespace gpusim
