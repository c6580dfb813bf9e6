// How finely the particles sample their system. Every sample is of fixed rows, so that it is the
// same on any number of ranks.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ostream>

#include "sim/plan/choose_method.hpp"
#include "sim/plan/survey/stages.hpp"
#include "sim/system/scales.hpp"

namespace gpusim {
namespace {

/// Up to so many bodies are point masses, and more are a sample of a smooth system.
constexpr std::size_t kFewBodies = 256;

/// This rank's share of up to 2^14 rows, one from each of as many equal stretches. The golden ratio
/// keeps them out of step with the rows of a lattice.
std::vector<std::int64_t> spread_rows(const Interval& rows, const Interval& own) {
  const std::int64_t size = std::min<std::int64_t>(rows.count, 1 << 14);
  std::vector<std::int64_t> chosen;
  for (std::int64_t i = 0; i < size; ++i) {
    const std::int64_t first = i * rows.count / size;
    const auto stretch = static_cast<double>((i + 1) * rows.count / size - first);
    const double share = std::fmod(static_cast<double>(i) * std::numbers::phi, 1);
    const std::int64_t row = rows.first + first + static_cast<std::int64_t>(share * stretch);
    if (row >= own.first && row < own.end()) chosen.push_back(row);
  }
  return chosen;
}

/// `rows` ascend. `unit` is any typical length.
Vectors positions_of(const std::vector<std::int64_t>& rows, PhaseSpaceSource& source, double unit) {
  constexpr std::int64_t kPiece = 1 << 16;
  std::vector<float> x(kPiece), y(kPiece), z(kPiece);
  Vectors positions;
  Interval piece;
  for (const std::int64_t row : rows) {
    if (row >= piece.end()) {
      piece = {row, std::min(kPiece, rows.back() + 1 - row)};
      source.read_positions(piece.first, piece.count, unit, {x.data(), y.data(), z.data()});
    }
    const std::int64_t i = row - piece.first;
    positions.push_back({unit * x[i], unit * y[i], unit * z[i]});
  }
  return positions;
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
  constexpr std::size_t kNeighbours = 16;
  if (sample.size() < 4 * kNeighbours) return 0;
  const std::size_t probes = std::min<std::size_t>(sample.size(), 1024);
  const double within =
      kNeighbours * static_cast<double>(count) / static_cast<double>(sample.size());
  std::vector<double> spacings(probes);
#pragma omp parallel for
  for (std::size_t probe = 0; probe < probes; ++probe) {
    const auto& centre = sample[probe * sample.size() / probes];
    std::vector<double> nearest(kNeighbours + 1, INFINITY);  // A heap of squares, with its own 0.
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
    if (source != nullptr && type.light_mass > 0) {
      const Vectors own = positions_of(rows, *source, typical_length(facts.universe));
      type.dense_spacing = dense_spacing(facts.ranks.join(own), range.count);
    }
    first += range.count;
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

/// The heaviest, if the rest hardly count, as a star's asteroids do not.
std::vector<PointMass> find_few_bodies(const InputFacts& facts, PhaseSpaceSource& source) {
  const ParticleLabels& labels = *facts.labels;
  const double enough = 0.999 * labels.total_mass;
  if (kFewBodies * facts.heaviest_mass < enough) return {};
  const Interval own = facts.ranks.share(labels.count);
  std::vector<std::pair<double, std::int64_t>> heaviest;  // Minus the mass, and the row.
  for (std::int64_t row = own.first; row < own.end(); ++row)
    heaviest.emplace_back(-labels.mass(row), row);
  std::ranges::sort(heaviest);
  heaviest.resize(std::min(heaviest.size(), kFewBodies));
  std::vector<PointMass> bodies;
  bodies.reserve(heaviest.size());
  for (const auto& [mass, row] : heaviest) bodies.push_back(read_body(row, facts, source));
  bodies = facts.ranks.join(bodies);
  std::ranges::stable_sort(bodies, std::greater(), &PointMass::mass);
  bodies.resize(std::min(bodies.size(), kFewBodies));
  double mass = 0;
  for (const PointMass& body : bodies) mass += body.mass;
  return mass < enough ? std::vector<PointMass>() : bodies;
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
  if (!request.gravity.softening.empty() ||
      choose_method(request, facts, unsaid) == GravityMethod::pm)
    return facts;
  // Bodies that are spread over a periodic box stand for a field, however few they are.
  const bool is_compact =
      universe.isolated || (source && !universe.cosmology &&
                            wave_amplitude(facts.position_sample, universe.box_size, 1) > 0.9);
  if (is_compact) facts.few_bodies = find_few_bodies(facts, *source);
  if (facts.few_bodies.empty() && facts.recorded_softening.empty())
    facts.type_scales = measure_types(facts, universe.cosmology ? nullptr : source.get());
  return facts;
}

}  // namespace gpusim
