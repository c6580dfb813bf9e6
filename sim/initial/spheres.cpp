#include "sim/initial/spheres.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "io/input/fault.hpp"
#include "sim/initial/sphere_equilibrium.hpp"

namespace gpusim {
namespace {

using Vector = ParticleModel::Vector;

/// Beyond this part of the mass, particles lie in opposite pairs. Otherwise the few farthest would
/// decide the centre of mass, and centring would move the cusp away from zero.
constexpr double unpaired_mass = 0.8;

Vector plus_scaled(const Vector& a, double factor, const Vector& b) {
  return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

class Spheres final : public ParticleModel {
 public:
  Spheres(SphereModel model, const GenerateConfig& config, double gravitational_constant,
          const std::optional<Smoothing>& softening);

  [[nodiscard]] Vector middle() const override { return middle_; }
  void centre() override;
  [[nodiscard]] Vector position(std::int64_t row) const override;
  [[nodiscard]] Vector velocity(std::int64_t row) const override;

 private:
  struct Sphere {
    std::int64_t first = 0;
    std::int64_t count = 0;
    double length = 1;  ///< The model's units.
    double speed = 1;
    Vector position{};
    Vector velocity{};
    std::optional<SphereEquilibrium> equilibrium{};
  };

  [[nodiscard]] const Sphere& sphere_of(std::int64_t row) const;
  [[nodiscard]] Vector model_position(const Sphere& sphere, std::int64_t row) const;
  [[nodiscard]] Vector model_velocity(const Sphere& sphere, std::int64_t row,
                                      const Vector& position) const;
  void put_on_orbit(const MergerConfig& merger, double gravity_times_mass);

  SphereModel model_;
  std::uint64_t seed_;
  std::vector<Sphere> spheres_;
  Vector middle_{};
  bool is_centred_ = false;
};

Spheres::Spheres(SphereModel model, const GenerateConfig& config, double gravitational_constant,
                 const std::optional<Smoothing>& softening)
    : model_(std::move(model)), seed_(config.seed) {
  std::ranges::copy(config.position, middle_.begin());
  const auto count = static_cast<double>(config.count);
  const double ratio = config.merger ? config.merger->mass_ratio : 0;
  const auto second = static_cast<std::int64_t>(count * ratio / (1 + ratio));
  const std::int64_t first = config.count - second;
  spheres_.push_back({0, first, config.radius});
  if (config.merger) {
    if (second == 0) refuse("generate.count: {} leaves the second sphere empty", config.count);
    spheres_.push_back({first, second, config.radius * std::cbrt(ratio)});
  }
  for (Sphere& sphere : spheres_) {
    // The particles carry the whole mass, so the model that they are cut from is heavier.
    const double mass = config.mass * static_cast<double>(sphere.count) / count / model_.kept_mass;
    sphere.speed = std::sqrt(gravitational_constant * mass / sphere.length);
    if (!(sphere.speed > 1e-100 && sphere.speed < 1e100)) {
      refuse("generate.mass: with generate.radius and G it gives speeds of {:.3g}", sphere.speed);
    }
    if (softening) {
      sphere.equilibrium.emplace(model_,
                                 Smoothing{softening->kernel, softening->length / sphere.length});
    }
  }
  if (config.merger) put_on_orbit(*config.merger, gravitational_constant * config.mass);
  for (Sphere& sphere : spheres_) {
    std::ranges::transform(config.position, sphere.position, sphere.position.begin(), std::plus());
    std::ranges::transform(config.velocity, sphere.velocity, sphere.velocity.begin(), std::plus());
  }
}

/// They start on the x axis, and turn about z as two points would.
void Spheres::put_on_orbit(const MergerConfig& merger, double gravity_times_mass) {
  const Vector velocity = kepler_velocity(merger, gravity_times_mass);
  const auto count = static_cast<double>(spheres_[0].count + spheres_[1].count);
  const std::array shares{-static_cast<double>(spheres_[1].count) / count,
                          static_cast<double>(spheres_[0].count) / count};
  for (int i = 0; i < 2; ++i) {
    spheres_[i].position = {shares[i] * merger.separation, 0, 0};
    spheres_[i].velocity = plus_scaled({}, shares[i], velocity);
  }
}

void Spheres::centre() {
  if (std::exchange(is_centred_, true)) return;
  constexpr std::int64_t block_rows = 4096;  // Fixed blocks give the same sum on any threads.
  struct Sum {
    Vector position{};
    Vector velocity{};
  };
  for (Sphere& sphere : spheres_) {
    std::vector<Sum> sums((sphere.count + block_rows - 1) / block_rows);
#pragma omp parallel for schedule(dynamic)
    for (std::int64_t block = 0; block < std::ssize(sums); ++block) {
      const std::int64_t end = sphere.first + std::min(sphere.count, (block + 1) * block_rows);
      Sum sum;
      for (std::int64_t row = sphere.first + block * block_rows; row < end; ++row) {
        const Vector x = model_position(sphere, row);
        sum = {plus_scaled(sum.position, 1, x),
               plus_scaled(sum.velocity, 1, model_velocity(sphere, row, x))};
      }
      sums[block] = sum;
    }
    const auto count = static_cast<double>(sphere.count);
    for (const Sum& sum : sums) {
      sphere.position = plus_scaled(sphere.position, -sphere.length / count, sum.position);
      sphere.velocity = plus_scaled(sphere.velocity, -sphere.speed / count, sum.velocity);
    }
  }
}

Vector Spheres::position(std::int64_t row) const {
  const Sphere& sphere = sphere_of(row);
  return plus_scaled(sphere.position, sphere.length, model_position(sphere, row));
}

Vector Spheres::velocity(std::int64_t row) const {
  const Sphere& sphere = sphere_of(row);
  return plus_scaled(sphere.velocity, sphere.speed,
                     model_velocity(sphere, row, model_position(sphere, row)));
}

const Spheres::Sphere& Spheres::sphere_of(std::int64_t row) const {
  return row < spheres_.front().count ? spheres_.front() : spheres_.back();
}

Vector Spheres::model_position(const Sphere& sphere, std::int64_t row) const {
  const std::int64_t second_of_pair = (row - sphere.first) % 2;
  const std::int64_t pair_row = row - second_of_pair;
  RowRandom of_pair(seed_, pair_row, RowRandom::Use::pair);
  const double mass = of_pair.uniform();
  if (mass > unpaired_mass && pair_row + 1 < sphere.first + sphere.count) {
    const double radius = model_.radius_holding(mass * model_.kept_mass);
    return of_pair.vector(second_of_pair == 1 ? -radius : radius);
  }
  RowRandom own(seed_, row, RowRandom::Use::position);
  return own.vector(model_.radius_holding(own.uniform() * unpaired_mass * model_.kept_mass));
}

Vector Spheres::model_velocity(const Sphere& sphere, std::int64_t row, const Vector& x) const {
  RowRandom random(seed_, row, RowRandom::Use::velocity);
  if (sphere.equilibrium) return sphere.equilibrium->draw_velocity(x, random);
  const double radius = std::sqrt(x[0] * x[0] + x[1] * x[1] + x[2] * x[2]);
  return random.vector(model_.draw_speed(radius, random));
}

}  // namespace

Vector kepler_velocity(const MergerConfig& merger, double gravity_times_mass) {
  const double r = merger.separation;
  const double across =
      std::sqrt(gravity_times_mass * merger.pericentre * (1 + merger.eccentricity)) / r;
  const double square =
      gravity_times_mass * (2 / r - (1 - merger.eccentricity) / merger.pericentre);
  return {-std::sqrt(std::max(0.0, square - across * across)), across, 0};
}

std::unique_ptr<ParticleModel> make_spheres(SphereModel model, const GenerateConfig& keys,
                                            double gravitational_constant,
                                            const std::optional<Smoothing>& softening) {
  return std::make_unique<Spheres>(std::move(model), keys, gravitational_constant, softening);
}

}  // namespace gpusim
