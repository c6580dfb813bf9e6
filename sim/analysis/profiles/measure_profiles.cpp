#include "sim/analysis/profiles/measure_profiles.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

namespace gpusim {
namespace {

using Vector3 = HostParticles::Vector;
constexpr auto dot = HostParticles::dot;
constexpr auto cross = HostParticles::cross;

constexpr double kBinsPerDecade = 10;

/// The rows of one type. Where it has no mass, each counts the same in a mean.
struct Population {
  const HostParticles& particles;
  Interval rows;
  double mass = 0;
  double core = 0;  ///< The radius that holds 16 of them; positive.
  double body = 0;  ///< The half-mass radius of what lies within five times that.
  double farthest = 0;
  double highest = INFINITY;  ///< The |z| up to which a particle counts in the rings and the bar.

  Population(const HostParticles& all, std::size_t type_index);

  /// Calls visit(row, weight, position, velocity).
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::int64_t row = rows.first; row < rows.end(); ++row) {
      visit(row, mass > 0 ? particles.labels.mass(row) : 1,
            HostParticles::at(particles.positions, row),
            HostParticles::at(particles.velocities, row));
    }
  }
};

Population::Population(const HostParticles& all, std::size_t type_index)
    : particles(all), rows(all.rows_of(type_index)) {
  for (std::int64_t row = rows.first; row < rows.end(); ++row) mass += all.labels.mass(row);
  using Shell = std::pair<double, double>;  // A radius, and the weight up to it.
  std::vector<Shell> radii;
  radii.reserve(rows.count);
  for_each([&](std::int64_t, double weight, const Vector3& x, const Vector3&) {
    radii.emplace_back(std::sqrt(dot(x, x)), weight);
  });
  std::ranges::sort(radii);
  double total = 0;
  for (auto& [radius, weight] : radii) weight = total += weight;
  const auto holding = [&](double weight) {
    return std::ranges::lower_bound(radii, weight, {}, &Shell::second)->first;
  };
  const auto within = [&](double radius) {
    return std::ranges::upper_bound(radii, radius, {}, &Shell::first)[-1].second;
  };
  farthest = radii.back().first > 0 ? radii.back().first : 1;
  core = radii[std::min<std::size_t>(15, radii.size() - 1)].first;
  if (core == 0) core = farthest / 1000;
  // It starts short of a companion of the same type, and shrinks until that is left out.
  body = std::min(holding(total / 2), 3 * holding(total / 5));
  while (holding(within(5 * body) / 2) < body) body = holding(within(5 * body) / 2);
}

/// The direction of its angular momentum, if most of its motion is rotation about that.
std::optional<Vector3> spin_axis(const Population& population) {
  constexpr std::int64_t kFewest = 32;
  Vector3 spin{};
  double most = 0;
  std::int64_t count = 0;
  population.for_each([&](std::int64_t, double weight, const Vector3& x, const Vector3& v) {
    if (dot(x, x) > std::pow(2 * population.body, 2)) return;
    for (int axis = 0; axis < 3; ++axis) spin[axis] += weight * cross(x, v)[axis];
    most += weight * std::sqrt(dot(x, x) * dot(v, v));
    ++count;
  });
  const double size = std::hypot(spin[0], spin[1], spin[2]);
  if (count < kFewest || !(size > 0.4 * most)) return std::nullopt;
  return Vector3{spin[0] / size, spin[1] / size, spin[2] / size};
}

/// The new x axis is the old one's projection, or y's if the axis lies near x.
void turn_to(const Vector3& axis, HostParticles& particles) {
  Vector3 y = cross(axis, std::abs(axis[0]) < 0.95 ? Vector3{1, 0, 0} : Vector3{0, 1, 0});
  const double size = std::sqrt(dot(y, y));
  for (double& each : y) each /= size;
  const std::array axes{cross(y, axis), y, axis};
  for (auto* values : {&particles.positions, &particles.velocities, &particles.accelerations}) {
    for (std::int64_t row = 0; row < particles.labels.count; ++row) {
      const Vector3 old = HostParticles::at(*values, row);
      for (int i = 0; i < 3; ++i) (*values)[3 * row + i] = dot(old, axes[i]);
    }
  }
}

/// A weighted mean and variance, by West's running sums.
class Moments {
 public:
  void add(double value, double weight) {
    if (weight == 0) return;
    const double excess = value - mean_;
    mean_ += excess * weight / (weight_ += weight);
    squares_ += weight * excess * (value - mean_);
  }
  [[nodiscard]] double mean() const { return weight_ > 0 ? mean_ : NAN; }
  [[nodiscard]] double deviation() const { return std::sqrt(squares_ / weight_); }

 private:
  double weight_ = 0, mean_ = 0, squares_ = 0;
};

/// A position and a velocity about the z axis. On the axis itself, the azimuth is 0.
struct Cylindrical {
  double radius;
  std::complex<double> direction;  ///< exp(i phi)
  double outward, around;

  Cylindrical(const Vector3& x, const Vector3& v)
      : radius(std::sqrt(x[0] * x[0] + x[1] * x[1])),
        direction(radius > 0 ? std::complex(x[0], x[1]) / radius : 1),
        outward(v[0] * direction.real() + v[1] * direction.imag()),
        around(v[1] * direction.real() - v[0] * direction.imag()) {}

  [[nodiscard]] std::complex<double> second_harmonic() const { return direction * direction; }
};

void subtract(std::vector<double>& values, const Vector3& zero) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] -= zero[i % 3];
}

/// The velocity of a disc as a whole. A mean would carry the noise of its rotation, which can
/// exceed a cold disc's dispersion, so this is a fit to v_R and v_z, mostly of its outer part.
Vector3 drift_of(const Population& disc) {
  double total = 0, vertical = 0;
  std::complex<double> outward, harmonic;
  disc.for_each([&](std::int64_t, double weight, const Vector3& x, const Vector3& v) {
    if (dot(x, x) > std::pow(2 * disc.body, 2)) return;
    const Cylindrical at(x, v);
    weight *= std::pow(at.radius / disc.body, 2);
    total += weight;
    vertical += weight * v[2];
    outward += weight * at.outward * at.direction;
    harmonic += weight * at.second_harmonic();
  });
  outward /= total;
  harmonic /= total;
  if (!(std::abs(harmonic) < 0.9)) return {};  // A needle shows no motion across itself.
  const auto drift = 2.0 * (outward - harmonic * std::conj(outward)) / (1 - std::norm(harmonic));
  return {drift.real(), drift.imag(), vertical / total};
}

struct BinSums {
  std::int64_t count = 0, ring_count = 0;
  double mass = 0, ring_mass = 0, ring_weight = 0;
  Moments virial{}, radial{}, polar{}, azimuthal{};
  Moments z{}, outward{}, around{}, vertical{};
  std::complex<double> harmonic{};
};

std::vector<ProfileBin> measure_bins(const Population& population) {
  constexpr double kPi = std::numbers::pi;
  const auto edge_above = [](double radius) {
    return std::ceil(kBinsPerDecade * std::log10(radius));
  };
  const double first = edge_above(population.core), last = edge_above(population.farthest);
  std::vector<BinSums> sums(static_cast<std::size_t>(last - first) + 1);
  const auto sums_at = [&](double radius) -> BinSums& {
    return sums[static_cast<std::size_t>(std::clamp(edge_above(radius), first, last) - first)];
  };
  population.for_each([&](std::int64_t row, double weight, const Vector3& x, const Vector3& v) {
    const double mass = population.particles.labels.mass(row);
    const Cylindrical at(x, v);
    const double r = std::sqrt(dot(x, x));
    const double sine = r > 0 ? at.radius / r : 1, cosine = r > 0 ? x[2] / r : 0;
    BinSums& shell = sums_at(r);
    ++shell.count;
    shell.mass += mass;
    shell.virial.add(-dot(x, HostParticles::at(population.particles.accelerations, row)), weight);
    shell.radial.add(sine * at.outward + cosine * v[2], weight);
    shell.polar.add(cosine * at.outward - sine * v[2], weight);
    shell.azimuthal.add(at.around, weight);
    if (std::abs(x[2]) > population.highest) return;
    BinSums& ring = sums_at(at.radius);
    ++ring.ring_count;
    ring.ring_mass += mass;
    ring.ring_weight += weight;
    ring.z.add(x[2], weight);
    ring.outward.add(at.outward, weight);
    ring.around.add(at.around, weight);
    ring.vertical.add(v[2], weight);
    ring.harmonic += weight * at.second_harmonic();
  });

  std::vector<ProfileBin> bins;
  double inner = 0, enclosed = 0;
  for (const BinSums& sum : sums) {
    const double outer = std::pow(10, (first + static_cast<double>(bins.size())) / kBinsPerDecade);
    const std::complex<double> harmonic = sum.harmonic / sum.ring_weight;
    bins.push_back(
        {.radius = inner > 0 ? std::sqrt(inner * outer) : outer * 2 / 3,
         .inner = inner,
         .outer = outer,
         .count = sum.count,
         .enclosed_mass = enclosed += sum.mass,
         .density = sum.mass / (4 * kPi / 3 * (std::pow(outer, 3) - std::pow(inner, 3))),
         .circular_velocity = std::sqrt(sum.virial.mean()),
         .sigma_radial = sum.radial.deviation(),
         .sigma_tangential =
             std::hypot(sum.polar.deviation(), sum.azimuthal.deviation()) / std::numbers::sqrt2,
         .ring_count = sum.ring_count,
         .surface_density = sum.ring_mass / (kPi * (outer * outer - inner * inner)),
         .height = sum.z.deviation(),
         .rotation = sum.around.mean(),
         .sigma_r = sum.outward.deviation(),
         .sigma_phi = sum.around.deviation(),
         .sigma_z = sum.vertical.deviation(),
         .a2 = std::abs(harmonic),
         .a2_phase = std::arg(harmonic) / 2});
    inner = outer;
  }
  return bins;
}

/// The pattern speed is the exact rate at which the phase of a sum changes as the particles move.
/// That sum has a smooth window, since those that cross a sharp edge would be left out of the rate
/// (Dehnen, Semczuk and Schoenrich 2023).
Bar measure_bar(const Population& population) {
  const double window = 1.25 * population.body;
  std::complex<double> plain, smooth, rate;
  double within = 0;
  population.for_each([&](std::int64_t, double weight, const Vector3& x, const Vector3& v) {
    const Cylindrical at(x, v);
    if (at.radius >= window || std::abs(x[2]) > population.highest) return;
    const std::complex<double> term = weight * at.second_harmonic();
    if (at.radius < population.body) plain += term, within += weight;
    const double s = at.radius / window, rest = 1 - s * s;  // The window is (s rest)^2.
    smooth += term * std::pow(s * rest, 2);
    rate += term * (2 * s * rest / window) *
            std::complex((1 - 3 * s * s) * at.outward, rest * at.around);
  });
  plain /= within;
  return {population.body, std::abs(plain), std::arg(plain) / 2, (rate / smooth).imag() / 2};
}

}  // namespace

Profiles measure_profiles(HostParticles& particles, double time,
                          const std::optional<HostCentre>& host) {
  const ProfileCentre centre = find_profile_centre(particles, host);
  subtract(particles.positions, centre.position);
  subtract(particles.velocities, centre.velocity);
  subtract(particles.accelerations, centre.acceleration);
  Profiles profiles{.time = time, .centre = centre.position};
  std::vector<Population> populations;
  for (std::size_t i = 0; i < particles.labels.types.size(); ++i) {
    const Population& population = populations.emplace_back(particles, i);
    if (profiles.disc && population.mass <= populations[*profiles.disc].mass) continue;
    if (const auto axis = spin_axis(population)) profiles.disc = i, profiles.axis = *axis;
  }
  if (profiles.disc) {
    Population& disc = populations[*profiles.disc];
    disc.highest = 3 * disc.body;  // Another galaxy may lie along its axis.
    turn_to(profiles.axis, particles);
    if (!centre.is_hosts) subtract(particles.velocities, drift_of(disc));
  }
  for (std::size_t i = 0; i < populations.size(); ++i) {
    profiles.types.push_back({particles.labels.types[i].type, measure_bins(populations[i]),
                              measure_bar(populations[i])});
  }
  return profiles;
}

}  // namespace gpusim
