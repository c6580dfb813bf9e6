#include "sim/initial/galaxy/host_around.hpp"

#include <algorithm>
#include <numbers>

#include "sim/cosmology/quadrature.hpp"

namespace gpusim {
namespace {

/// With their opposites, these cancel a bar's orders 2 and 4.
constexpr std::array<std::array<double, 2>, 3> kAzimuths{
    {{1, 0}, {0.5, std::numbers::sqrt3 / 2}, {-0.5, std::numbers::sqrt3 / 2}}};

}  // namespace

Placement Placement::tilted(const Vector& centre, double inclination, double node_angle) {
  constexpr double kDegree = std::numbers::pi / 180;
  const double c = std::cos(inclination * kDegree), s = std::sin(inclination * kDegree);
  const double x = std::cos(node_angle * kDegree), y = std::sin(node_angle * kDegree);
  return {centre, {{{x, y, 0}, {-c * y, c * x, s}, {s * y, -s * x, c}}}};
}

Placement::Vector Placement::turned(const Vector& own) const {
  Vector sum{};
  for (int i = 0; i < 3; ++i)
    sum[i] = own[0] * axes[0][i] + own[1] * axes[1][i] + own[2] * axes[2][i];
  return sum;
}

HostAround::Vector HostAround::paired(const Vector& x, double sign) const {
  const Vector offset = place_.turned(x);
  Vector sum{};
  for (const double side : {1.0, -1.0}) {
    Vector point = place_.centre;
    for (int i = 0; i < 3; ++i) point[i] += side * offset[i];
    for (const RunForces::Host& host : hosts_) {
      const Vector a = host.acceleration(point);
      for (int i = 0; i < 3; ++i) {
        const Vector& axis = place_.axes[i];
        sum[i] += (side > 0 ? 1 : sign) * (a[0] * axis[0] + a[1] * axis[1] + a[2] * axis[2]) / 2;
      }
    }
  }
  return sum;
}

DiscField::Acceleration HostAround::on_ring(double radius, double z) const {
  DiscField::Acceleration mean;
  if (is_empty()) return mean;
  for (const auto& [c, s] : kAzimuths) {
    const Vector a = paired({radius * c, radius * s, z}, -1);
    mean.inward -= (a[0] * c + a[1] * s) / kAzimuths.size();
    mean.downward -= a[2] / kAzimuths.size();
  }
  return mean;
}

double HostAround::inward_on_sphere(double radius) const {
  const auto at_latitude = [&](double angle) {
    const double c = std::cos(angle), s = std::sin(angle);
    const auto [inward, downward] = on_ring(radius * c, radius * s);
    return c * (c * inward + s * downward);
  };
  return integrate(at_latitude, 0, std::numbers::pi / 2, 0.4);
}

double HostAround::uniform_part(double radius) const {
  Vector sum{};
  for (const Vector& x : {Vector{radius, 0, 0}, Vector{0, radius, 0}, Vector{0, 0, radius}})
    std::ranges::transform(sum, paired(x, 1), sum.begin(), std::plus());
  return std::hypot(sum[0], sum[1], sum[2]) / 3;
}

double HostAround::twist_on_ring(double radius) const {
  return std::hypot(paired({radius, 0, 0}, -1)[2], paired({0, radius, 0}, -1)[2]);
}

}  // namespace gpusim
