#include "sim/initial/galaxy/disc_equilibrium.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

namespace gpusim {
namespace {

constexpr int kTopLayer = DiscField::kLayers - 1;

/// The share of a column's mass that is nearest to a layer, on both sides of the plane.
double layer_mass(const DiscField& field, int layer) {
  return std::tanh(field.z_of(layer + 0.5) / field.height) -
         std::tanh(field.z_of(std::max(layer - 0.5, 0.0)) / field.height);
}

std::vector<double> mean_speed2(const DiscField& field) {
  std::vector<double> speed2(DiscField::kRings);
  for (int j = 0; j <= kTopLayer; ++j) {
    const double mass = layer_mass(field, j);
    for (int i = 0; i < DiscField::kRings; ++i)
      speed2[i] += mass * DiscField::radius_of(i) * field.rings[i][j].inward;
  }
  return speed2;
}

}  // namespace

DiscEquilibrium::DiscEquilibrium(DiscField field, double toomre_q)
    : field_(std::move(field)),
      speed2_(mean_speed2(field_)),
      vertical_(vertical_dispersions()),
      planar_(speed2_, radial_dispersions(toomre_q)),
      couplings_(DiscField::kRings) {
  std::vector<double> actions(DiscField::kRings);  // Over the height.
  for (int i = 0; i < DiscField::kRings; ++i) actions[i] = std::sqrt(vertical2(i));
  for (int i = PlanarMotion::kFirstRing; i <= PlanarMotion::kLastRing; ++i)
    couplings_[i] = coupling_of(i, actions);
}

/// An orbit keeps its vertical action as it goes in and out. So of those through a ring, the ones
/// from further in must have more. If all had the same, mixing would thicken the outer disc.
///
/// The radial force changes with z^2, so each vertical oscillation also drives a radial one. That
/// is heeded to first order, and as far as the plane is the colder, since no other motion hides it.
DiscEquilibrium::Coupling DiscEquilibrium::coupling_of(int ring,
                                                       const std::vector<double>& actions) const {
  constexpr double kFullTrend = 0.903;  // Of an exponential variable with its own rank.
  const double radius = DiscField::radius_of(ring);
  const double z2 = std::pow(std::numbers::pi * field_.height, 2) / 12;
  const double kappa2 = std::abs(epicycle2(speed2_, ring)), nu2 = vertical2(ring) / z2;
  const double response =
      kappa2 / std::max(4 * nu2 - kappa2, kappa2);  // 1 in a flat-curved sphere.
  const double colder = std::max(1 - planar_.mean_square_radial(ring) / vertical2(ring), 0.0);
  const double mean_lag = radius * field_.rings[ring][0].inward - speed2_[ring];
  return {std::clamp(planar_.trend_with_energy(ring, actions) / kFullTrend, -0.9, 0.9),
          colder * (1 + response) / 2, -2 * colder * response * mean_lag / (radius * z2 * kappa2)};
}

std::vector<DiscEquilibrium::Column> DiscEquilibrium::vertical_dispersions() const {
  Column z{}, density{};
  for (int j = 0; j <= kTopLayer; ++j) {
    z[j] = field_.z_of(j);
    density[j] = std::pow(std::cosh(z[j] / field_.height), -2);
  }
  std::vector<Column> dispersions(DiscField::kRings);
  for (int i = 0; i < DiscField::kRings; ++i) {
    const auto weight = [&](int layer) { return density[layer] * field_.rings[i][layer].downward; };
    double pressure =
        weight(kTopLayer) * field_.height / 2;  // The density above is an exponential.
    for (int j = kTopLayer; j >= 0; --j) {
      if (j < kTopLayer) pressure += (z[j + 1] - z[j]) * (weight(j) + weight(j + 1)) / 2;
      dispersions[i][j] = std::sqrt(std::max(pressure, 1e-30) / density[j]);
    }
  }
  return dispersions;
}

double DiscEquilibrium::vertical2(int ring) const {
  double sum = 0;
  for (int j = 0; j <= kTopLayer; ++j)
    sum += layer_mass(field_, j) * std::pow(vertical_[ring][j], 2);
  return sum;
}

std::vector<double> DiscEquilibrium::radial_dispersions(double toomre_q) {
  constexpr double kColdest = 1e-4;  // Of the circular speed: f would else be lost in rounding.
  constexpr double kStirredHeights = 5;
  std::vector<double> in_plane2(DiscField::kRings), dispersions(DiscField::kRings);
  for (int i = 0; i < DiscField::kRings; ++i)
    in_plane2[i] = DiscField::radius_of(i) * field_.rings[i][0].inward;
  for (int i = 0; i < DiscField::kRings; ++i) {
    const double radius = DiscField::radius_of(i);
    const double kappa = std::sqrt(std::abs(epicycle2(in_plane2, i)));
    const double asked = toomre_q * 3.36 * disc_surface_density(i) / kappa;
    const double stirred =
        std::sqrt(vertical2(i) / (1 + std::pow(radius / (kStirredHeights * field_.height), 4)));
    if (stirred > asked && radius < 5) stirred_radius_ = radius;
    dispersions[i] = std::max({asked, stirred, kColdest * std::sqrt(in_plane2[i])});
  }
  return dispersions;
}

DiscEquilibrium::Vector DiscEquilibrium::draw_velocity(const Vector& position,
                                                       RowRandom& random) const {
  const auto& [x, y, z] = position;
  const double radius = std::sqrt(x * x + y * y);
  const double place = std::clamp<double>(DiscField::ring_at(radius), PlanarMotion::kFirstRing,
                                          PlanarMotion::kLastRing - 1);
  const int below = static_cast<int>(place);
  const int ring = random.uniform() < place - below ? below + 1 : below;
  const double level = std::min<double>(field_.layer_at(std::abs(z)), kTopLayer - 1);
  const int layer = static_cast<int>(level);

  // As standard normal variables: z, v_z, and the ranks of the two energies.
  const double high = normal_quantile(1 / (1 + std::exp(2 * z / field_.height)));
  const double fast = random.normal();
  const double vertical_rank = -normal_quantile(std::exp(-(high * high + fast * fast) / 2));
  const auto [rho, by_speed, tilt] = couplings_[ring];
  const double planar_rank = rho * vertical_rank + std::sqrt(1 - rho * rho) * random.normal();
  const auto [outward, around] =
      planar_.draw(ring, std::erfc(-planar_rank / std::numbers::sqrt2) / 2, random);

  const auto& column = field_.rings[ring];
  const double inward = std::lerp(column[layer].inward, column[layer + 1].inward, level - layer);
  const double lever = DiscField::radius_of(ring);
  const double lag2 =
      std::lerp(speed2_[ring] - lever * inward,
                (lever * column[0].inward - speed2_[ring]) * (fast * fast - 1), by_speed) /
      planar_.mean_square_rotation(ring);
  const double w =
      fast * std::lerp(vertical_[ring][layer], vertical_[ring][layer + 1], level - layer);
  // In a cold disc, the step of the circular speed between two rings would count as heat.
  const double scale =
      std::sqrt(std::lerp(speed2_[below], speed2_[below + 1], place - below) / speed2_[ring]);
  const double u = (scale * outward + tilt * z * w) / radius;
  const double v = scale * around * std::sqrt(std::max(1 - lag2, 0.0)) / radius;
  return {u * x - v * y, u * y + v * x, w};
}

DiscEquilibrium::Vector draw_disc_position(double mass, double height, RowRandom& random) {
  // Newton's method for 1 - (1 + R) exp(-R) = mass.
  const double target = -std::log1p(-mass);
  double radius = target + std::sqrt(2 * target);
  for (int i = 0; i < 4; ++i) radius -= (radius - std::log1p(radius) - target) * (1 + 1 / radius);
  const double angle = 2 * std::numbers::pi * random.uniform();
  return {radius * std::cos(angle), radius * std::sin(angle),
          height * std::atanh(2 * random.uniform() - 1)};
}

}  // namespace gpusim
