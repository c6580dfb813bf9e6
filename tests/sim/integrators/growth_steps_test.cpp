#include "sim/integrators/growth_steps.hpp"

#include <cmath>

#include <gtest/gtest.h>

namespace gpusim {
namespace {

TEST(GrowthSteps, BullFrogHasItsClosedFormInEinsteinDeSitter) {
  const Background background({.omega_m = 1, .omega_lambda = 0});
  for (const double n : {0.01, 0.3, 1.0, 2.0, 7.5, 100.0}) {
    const GrowthEpoch from(background, n / (n + 1));
    const GrowthEpoch to(background, 1);
    EXPECT_NEAR(kept_share(Integrator::bullfrog, from, to),
                (4 * n * (4 * n + 1) - 5) / (4 * n * (4 * n + 7) + 7), 1e-7);
    EXPECT_NEAR(kept_share(Integrator::fastpm, from, to), std::pow(n / (n + 1), 1.5), 1e-7);
  }
}

/// Follows the coefficients of the two displacement fields of perturbation theory through a step.
void expect_second_order_velocities(const Cosmology& cosmology) {
  const Background background(cosmology);
  const GrowthEpoch from(background, 0.3);
  const GrowthEpoch to(background, 0.9);
  const auto second_momentum = [](const GrowthEpoch& at) {
    const Growth& g = at.growth;
    return at.momentum * g.second * g.second_rate / (g.first * g.first_rate);
  };
  for (const Integrator integrator : {Integrator::fastpm, Integrator::bullfrog}) {
    const GrowthStep step = growth_step(integrator, cosmology.omega_m, from, to);
    const double acceleration = 1.5 * cosmology.omega_m * step.kick;
    const double first = from.growth.first + step.first_drift * from.momentum;
    const double second = from.growth.second + step.first_drift * second_momentum(from);
    EXPECT_NEAR(step.damping * from.momentum + acceleration * first, to.momentum, 1e-12);
    EXPECT_NEAR(first + step.second_drift * to.momentum, to.growth.first, 1e-12);
    const double error = step.damping * second_momentum(from) +
                         acceleration * (second - first * first) - second_momentum(to);
    EXPECT_EQ(std::abs(error) < 1e-12, integrator == Integrator::bullfrog) << error;
  }
}

TEST(GrowthSteps, OneBullFrogStepKeepsTheVelocitiesOfSecondOrder) {
  expect_second_order_velocities({.omega_m = 0.25, .omega_lambda = 0.65, .w0 = -0.8, .wa = 0.3});
  expect_second_order_velocities({.t_cmb = 10});
}

}  // namespace
}  // namespace gpusim
