#include "kernels/physics/local_expansion.hpp"

#include "tests/kernels/kernel_fixture.hpp"

namespace gpusim::test {
namespace {

/// The error of the force of a dumbbell at an offset from the centre, both of that size.
template <Range R>
double expansion_error(float size) {
  const Vec3 d{0.3F, -0.2F, 0.25F};
  const Vec3 arm{0.5F * size, 0.7F * size, -0.4F * size};
  const Vec3 offset{-0.6F * size, 0.3F * size, 0.7F * size};
  const float unit = R == Range::cut ? 1 : size;
  LocalExpansion expansion{};
  expansion.add<R>(d, 1,
                   {{arm.x * arm.x, arm.y * arm.y, arm.z * arm.z},
                    {arm.y * arm.z, arm.z * arm.x, arm.x * arm.y}},
                   0, unit);
  Point exact{};
  for (const double side : {-1, 1}) {
    Point to{};
    for (int axis = 0; axis < 3; ++axis) to[axis] = d[axis] + side * arm[axis] - offset[axis];
    const double r = length(to), s = r * r;
    // The mass of a ball of density (1 - r^2)^4 within r, over r^3.
    const double ball =
        3465.0 / 128 * (1.0 / 3 + s * (-4.0 / 5 + s * (6.0 / 7 + s * (-4.0 / 9 + s / 11))));
    for (int axis = 0; axis < 3; ++axis)
      exact[axis] += (1 / (r * s) - (R == Range::cut ? ball : 0)) * to[axis] / 2;
  }
  RelativeError error;
  error.add(expansion.force_at({offset.x / unit, offset.y / unit, offset.z / unit}), exact);
  return error.value();
}

TEST(LocalExpansion, ErrsAsTheCubeOfTheSizes) {
  EXPECT_NEAR(expansion_error<Range::whole>(0.02F) / expansion_error<Range::whole>(0.01F), 8, 1);
  EXPECT_NEAR(expansion_error<Range::cut>(0.02F) / expansion_error<Range::cut>(0.01F), 8, 1);
}

TEST(LocalExpansion, HasTheGradientOfAQuadrupole) {
  const auto check = []<Range R>() {
    const Vec3 d{0.3F, -0.2F, 0.25F};
    const Quadrupole quadrupole{{3e-3F, 1e-3F, 2e-3F}, {5e-4F, -7e-4F, 9e-4F}};
    const Vec3 offset{2e-4F, -3e-4F, 1e-4F};
    LocalExpansion expansion{};
    expansion.add<R>(d, 0, quadrupole, 0, 1);
    Acceleration ahead{}, behind{};
    add_quadrupole<R, false>(ahead, d - offset, 0, quadrupole, 0);
    add_quadrupole<R, false>(behind, d - (Vec3{} - offset), 0, quadrupole, 0);
    const Vec3 change = ahead.force - behind.force;
    RelativeError error;
    error.add(expansion.force_at(offset) - expansion.force_at(Vec3{} - offset),
              {change.x, change.y, change.z});
    EXPECT_LT(error.value(), 2e-3);
  };
  check.operator()<Range::whole>();
  check.operator()<Range::cut>();
}

}  // namespace
}  // namespace gpusim::test
