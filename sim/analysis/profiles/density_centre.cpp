#include "sim/analysis/profiles/density_centre.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpusim {
namespace {

using Location = HostParticles::Vector;

/// Some particles with mass, and the centre that they were last chosen about.
class Sphere {
 public:
  /// Of every `stride`th row.
  explicit Sphere(const HostParticles& particles, std::int64_t stride = 1)
      : particles_(&particles) {
    for (std::int64_t row = 0; row < particles.labels.count; row += stride) {
      if (particles.labels.mass(row) > 0) members_.emplace_back(0, row);
    }
  }

  [[nodiscard]] std::int64_t count() const { return std::ssize(members_); }
  [[nodiscard]] Location position(std::int64_t member) const {
    return HostParticles::at(particles_->positions, members_[member].second);
  }
  [[nodiscard]] Location centre_of_mass() const { return mean(particles_->positions); }

  [[nodiscard]] double mass() const {
    double sum = 0;
    for (const auto& [square, row] : members_) sum += particles_->labels.mass(row);
    return sum;
  }

  /// M / r^3. It needs keep_nearest().
  [[nodiscard]] double density() const { return mass() / std::pow(members_.back().first, 1.5); }

  [[nodiscard]] Location mean(const std::vector<double>& values) const {
    const double total = counts_alike_ ? static_cast<double>(count()) : mass();
    Location sum{};
    for (const auto& [square, row] : members_) {
      const double share = (counts_alike_ ? 1 : particles_->labels.mass(row)) / total;
      for (int axis = 0; axis < 3; ++axis) sum[axis] += share * values[3 * row + axis];
    }
    return sum;
  }

  /// Takes the masses out of the means, which a halo's few heavy particles among the stars would
  /// make noisy; unless one has a quarter of the mass, since a sun is the centre of its planets.
  Sphere& count_alike() {
    const double quarter = mass() / 4;
    counts_alike_ = std::ranges::none_of(members_, [&](const auto& member) {
      return particles_->labels.mass(member.second) > quarter;
    });
    return *this;
  }

  Sphere& keep_nearest(const Location& centre, std::int64_t most) {
    for (auto& [square, row] : members_) {
      Location x = HostParticles::at(particles_->positions, row);
      for (int axis = 0; axis < 3; ++axis) x[axis] -= centre[axis];
      square = HostParticles::dot(x, x);
    }
    const std::int64_t kept = std::min(most, count());
    std::ranges::nth_element(members_, members_.begin() + kept - 1);
    members_.resize(kept);
    return *this;
  }

  Sphere& shrink_to(std::int64_t fewest) {
    do keep_nearest(centre_of_mass(), std::max(fewest, count() * 4 / 5));
    while (count() > fewest);
    return *this;
  }

 private:
  const HostParticles* particles_;
  std::vector<std::pair<double, std::int64_t>> members_;  ///< Squared distance, and row.
  bool counts_alike_ = false;
};

std::int64_t core_of(const Sphere& sphere) {
  return static_cast<std::int64_t>(2 * std::pow(sphere.count(), 2.0 / 3));
}

/// The densest particle in a sample of about 1,000, or else `otherwise`.
Location densest_place(const HostParticles& particles, Location otherwise) {
  constexpr std::int64_t kNeighbours = 16;
  const Sphere sample(particles, particles.labels.count / 1024 | 1);
  double highest = 0;
  for (std::int64_t i = 0; i < sample.count(); ++i) {
    const double density = Sphere(sample).keep_nearest(sample.position(i), kNeighbours).density();
    if (density > highest) highest = density, otherwise = sample.position(i);
  }
  return otherwise;
}

}  // namespace

/// Spheres that shrink from the whole system find the middle of a uniform one too. They can lose a
/// small clump among its debris, so others start at the densest particle, and win if they end
/// clearly denser.
ProfileCentre find_profile_centre(const HostParticles& particles,
                                  const std::optional<HostCentre>& host) {
  const auto hosts = [&] { return ProfileCentre{host->position, host->velocity, {}, true}; };
  if (host && host->gravitational_constant == 0) return hosts();
  const Sphere all(particles);
  Sphere sample(particles, all.count() / 65536 | 1);
  if (sample.count() == 0) sample = all;
  const Location middle = sample.shrink_to(core_of(sample)).centre_of_mass();
  const std::int64_t core = core_of(all), few = std::max<std::int64_t>(32, core / 16);
  Sphere around = Sphere(all).keep_nearest(middle, 4 * core);
  Sphere peak = Sphere(around).count_alike().shrink_to(core);

  if (core > few) {
    const Sphere clump = Sphere(all).keep_nearest(densest_place(particles, middle), 4 * few);
    const Sphere other = Sphere(clump).count_alike().shrink_to(few);
    if (other.density() > 4 * Sphere(around).keep_nearest(peak.centre_of_mass(), few).density())
      around = clump, peak = other;
  }
  const Location acceleration = around.mean(particles.accelerations);
  const Location centre = peak.centre_of_mass();
  if (host) {
    const auto& [x, y, z] = host->position;
    const double distance = std::hypot(centre[0] - x, centre[1] - y, centre[2] - z);
    const double tide = std::hypot(acceleration[0], acceleration[1], acceleration[2]) / distance;
    if (host->gravitational_constant * peak.density() < tide) return hosts();
  }
  return {centre, around.count_alike().mean(particles.velocities), acceleration};
}

}  // namespace gpusim
