#include "sim/lightcone/box_shells.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/physics/random.hpp"
#include "sim/plan/choose_lightcone.hpp"

namespace gpusim {
namespace {

/// Three numbers in [0, 1).
std::array<double, 3> draw_for_shell(std::uint32_t shell, std::uint32_t draw) {
  constexpr std::uint64_t kSeed = 1;
  const FourWords words = philox({{shell, draw, 0, 0}}, kSeed);
  return {unit_interval(words.v[0]), unit_interval(words.v[1]), unit_interval(words.v[2])};
}

/// Uniform over all proper rotations, as its unit quaternion is over the sphere in four dimensions.
std::array<double, 9> rotation_from(const std::array<double, 3>& u) {
  const double first = std::sqrt(1 - u[0]), second = std::sqrt(u[0]);
  const double w = first * std::cos(2 * M_PI * u[1]), x = first * std::sin(2 * M_PI * u[1]);
  const double y = second * std::cos(2 * M_PI * u[2]), z = second * std::sin(2 * M_PI * u[2]);
  return {1 - 2 * (y * y + z * z), 2 * (x * y - w * z),     2 * (x * z + w * y),
          2 * (x * y + w * z),     1 - 2 * (x * x + z * z), 2 * (y * z - w * x),
          2 * (x * z - w * y),     2 * (y * z + w * x),     1 - 2 * (x * x + y * y)};
}

}  // namespace

std::vector<BoxShell> box_shells(const Plan& plan) {
  const LightconeConfig& cone = *plan.config.lightcone;
  const double depth = cone_depth(plan), box = plan.universe.box_size;
  std::vector<BoxShell> shells{{.outer_edge = cone.rotate == true ? std::min(box, depth) : depth}};
  std::ranges::copy(cone.observer, shells[0].observer.begin());
  for (std::uint32_t shell = 1; shells.back().outer_edge < depth; ++shell) {
    const auto [x, y, z] = draw_for_shell(shell, 0);
    shells.push_back({.inner_edge = shell * box,
                      .outer_edge = std::min((shell + 1) * box, depth),
                      .observer = {x * box, y * box, z * box},
                      .rotation = rotation_from(draw_for_shell(shell, 1))});
  }
  return shells;
}

}  // namespace gpusim
