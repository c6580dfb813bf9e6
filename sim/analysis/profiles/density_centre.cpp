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

  /// It needs keep_nearest().
  [[nodiscard]] double density() const { return mass() / std::pow(members_.back().first, 1.5); }

  [[nodiscard]] Location mean(const std::vector<double>& values) const {
    const double total = mass();
    Location sum{};
    for (const auto& [square, row] : members_) {
      const double share = particles_->labels.mass(row) / total;
      for (int axis = 0; axis < 3; ++axis) sum[axis] += share * values[3 * row + axis];
    }
    return sum;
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
};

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
Location move_to_density_centre(HostParticles& particles) {
  const Sphere all(particles);
  const auto core = static_cast<std::int64_t>(2 * std::pow(all.count(), 2.0 / 3));
  Location centre = Sphere(all).shrink_to(core).centre_of_mass();
  Sphere around = Sphere(all).keep_nearest(centre, 4 * core);

  const std::int64_t few = std::max<std::int64_t>(32, core / 16);
  const Sphere clump = Sphere(all).keep_nearest(densest_place(particles, centre), 4 * few);
  const Sphere peak = Sphere(clump).shrink_to(few);
  if (core > few && peak.density() > 4 * Sphere(around).keep_nearest(centre, few).density()) {
    centre = peak.centre_of_mass();
    around = clump;
  }
  const auto subtract = [](std::vector<double>& values, const Location& zero) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] -= zero[i % 3];
  };
  subtract(particles.positions, centre);
  subtract(particles.velocities, around.mean(particles.velocities));
  subtract(particles.accelerations, around.mean(particles.accelerations));
  return centre;
}

}  // namespace gpusim
