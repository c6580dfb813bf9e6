#include <cmath>
#include <vector>

#include <gtest/gtest.h>

#include "sim/cosmology/background.hpp"
#include "sim/cosmology/eisenstein_hu.hpp"
#include "sim/cosmology/linear_theory.hpp"
#include "sim/cosmology/neutrino_response.hpp"
#include "sim/cosmology/quadrature.hpp"
#include "sim/cosmology/spherical_collapse.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim {
namespace {

TEST(LinearTheory, AllMatterOverTheParticlesIsCambs) {
  Cosmology cosmology{.omega_m = 0.31, .h = 0.68, .t_cmb = 2.7255, .m_nu = {0.3, 0.3, 0.3}};
  cosmology.omega_lambda += cosmology.omega_curvature();
  LinearTheory linear{cosmology, 1e-3};  // In kpc/h.
  EXPECT_EQ(linear.matter_over_particles(1)(1e-4), 1);
  linear.neutrinos = std::make_shared<const NeutrinoResponse>(cosmology);
  // CAMB's delta_tot over delta_nonu, in power: k in h/Mpc, then at z = 0 and z = 3.
  for (const auto& [k, today, early] : {std::array{0.003, 0.99894, 0.99760},
                                        {0.02, 0.98301, 0.96861},
                                        {0.1, 0.93285, 0.91148},
                                        {1, 0.88152, 0.87889}}) {
    EXPECT_NEAR(linear.matter_over_particles(1)(k / 1000), today, 2e-3) << k;
    EXPECT_NEAR(linear.matter_over_particles(0.25)(k / 1000), early, 2e-3) << k;
  }
}

TEST(VirialDensity, IsTheExactOneWithoutDarkEnergy) {
  EXPECT_NEAR(collapsed_density({.omega_m = 1, .omega_lambda = 0}, 0.5), 18 * M_PI * M_PI, 0.4);
  // A sphere's radius depends only on its time of collapse, t: the density is 8 pi^2 / (H t)^2.
  for (const double omega : {0.1, 0.3, 2.0}) {
    const double root = std::sqrt(std::abs(1 - omega));
    const double angle = omega < 1 ? std::acosh(2 / omega - 1) : std::acos(2 / omega - 1);
    const double age = (1 - omega * angle / (2 * root)) / (1 - omega);
    EXPECT_NEAR(
        virial_density({.omega_m = omega, .omega_lambda = 0}, 1) * age * age / (8 * M_PI * M_PI), 1,
        2e-3)
        << omega;
  }
}

TEST(VirialDensity, FollowsThePublishedFitsWithDarkEnergy) {
  EXPECT_NEAR(virial_density({}, 1), 18 * M_PI * M_PI - 82 * 0.7 - 39 * 0.49, 1e-9);
  EXPECT_NEAR(collapsed_density({}, 1), virial_density({}, 1), 1);
  // Weinberg and Kamionkowski (2003), for a constant w.
  for (const double w : {-0.8, -0.6}) {
    const double factor = 0.399 - 1.309 * (std::pow(-w, 0.426) - 1);
    const double power = 0.941 - 0.205 * (std::pow(-w, 0.938) - 1);
    const double fit = 0.3 * 18 * M_PI * M_PI * (1 + factor * std::pow(0.7 / 0.3, power));
    EXPECT_NEAR(virial_density({.w0 = w}, 1) / fit, 1, 0.02) << w;
  }
}

TEST(Background, MatchesEinsteinDeSitter) {
  const Background background({.omega_m = 1, .omega_lambda = 0});
  const Growth growth = background.growth(0.5);
  EXPECT_NEAR(growth.first, 0.5, 1e-8);
  EXPECT_NEAR(growth.second, -3.0 / 7 * 0.25, 1e-7);
  EXPECT_NEAR(growth.first_rate, 1, 1e-8);
  EXPECT_NEAR(growth.second_rate, 2, 1e-7);
  EXPECT_NEAR(background.time_integral(0.04, 1, 1), 2 * (1 - 0.2), 1e-12);
  EXPECT_NEAR(background.time_integral(0.04, 1, 2), 2 * (5 - 1), 1e-12);
}

TEST(Background, GrowthMatchesItsIntegralFormUnderAConstantLambda) {
  for (const double omega_lambda : {0.7, 0.0, 0.9}) {
    const auto rate = [&](double a) {
      return std::sqrt(0.3 / (a * a * a) + (0.7 - omega_lambda) / (a * a) + omega_lambda);
    };
    const double integral =
        integrate([&](double a) { return std::pow(a * rate(a), -3); }, 0, 0.8, 1e-4);
    EXPECT_NEAR(Background({.omega_m = 0.3, .omega_lambda = omega_lambda}).growth(0.8).first,
                2.5 * 0.3 * rate(0.8) * integral, 1e-7);
  }
}

TEST(Background, DarkEnergyFollowsItsEquationOfState) {
  const Background background({.omega_m = 0.3, .omega_lambda = 0.7, .w0 = -0.9, .wa = 0.3});
  const double log_density =
      integrate([](double a) { return 3 * (1 - 0.9 + 0.3 * (1 - a)) / a; }, 0.5, 1, 0.01);
  EXPECT_NEAR(std::pow(background.expansion_rate(0.5), 2), 0.3 * 8 + 0.7 * std::exp(log_density),
              1e-10);
}

/// The numbers are CAMB 2.0.5's, with massless neutrinos.
TEST(Background, ExpandsAsCambDoesWithRadiation) {
  const auto expect_rates = [](Cosmology cosmology, double curvature, std::vector<double> rates) {
    cosmology.omega_lambda = 1 - cosmology.omega_m - cosmology.omega_radiation() - curvature;
    const std::vector<double> times{1e-5, 1e-3, 0.01, 0.1, 0.5};
    for (std::size_t i = 0; i < times.size(); ++i) {
      EXPECT_NEAR(Background(cosmology).expansion_rate(times[i]) / rates[i], 1, 1e-6) << times[i];
    }
  };
  expect_rates({.omega_m = 0.31, .h = 0.68, .t_cmb = 2.7255}, 0,
               {96723165.8, 20011.3395, 564.841624, 17.652038, 1.78083037});
  expect_rates({.omega_m = 0.25, .h = 0.73, .w0 = -0.8, .wa = -0.5, .t_cmb = 2.9, .n_eff = 2}, 0.05,
               {94339150.3, 18345.265, 509.067701, 16.0064012, 1.73072713});
}

TEST(Background, GrowsAsMeszarosFoundUnderMatterAndRadiation) {
  for (const double t_cmb : {2.7255, 10.0}) {
    Cosmology cosmology{.omega_lambda = 0, .t_cmb = t_cmb};
    cosmology.omega_m = 1 - cosmology.omega_radiation();
    const double equality = cosmology.omega_radiation() / cosmology.omega_m;
    for (const double a : {1e-5, 1e-3, 0.02, 1.0}) {
      const Growth growth = Background(cosmology).growth(a);
      EXPECT_NEAR(growth.first / (a + 2 * equality / 3), 1, 1e-8);
      EXPECT_NEAR(growth.first_rate * growth.first / a, 1, 1e-8);
    }
  }
}

TEST(EisensteinHu, IsNormalisedAndTendsToOneOnLargeScales) {
  for (const double omega_b : {0.05, 0.0}) {
    const EisensteinHu fit({.omega_b = omega_b, .sigma8 = 0.75});
    EXPECT_NEAR(fit.transfer(1e-5), 1, 1e-4);
    double variance = 0;
    for (int i = 1; i < 40000; ++i) {
      const double k = i * 5e-4, x = 8 * k;
      const double window = 3 * (std::sin(x) - x * std::cos(x)) / (x * x * x);
      variance += 5e-4 * k * k * fit.power(k) * window * window / (2 * M_PI * M_PI);
    }
    EXPECT_NEAR(std::sqrt(variance), 0.75, 1e-4);
  }
}

std::vector<double> step_times(const Schedule& schedule) {
  std::vector<double> times;
  for (std::int64_t step = 0; step <= schedule.steps(); ++step)
    times.push_back(schedule.time(step));
  return times;
}

TEST(Schedule, OnlyAnOutputInsideAStepSplitsIt) {
  const Schedule schedule({.start = 0, .end = 4, .steps = 4, .accuracy = {}},
                          {0, 0.5, 0.75, 2 - 1e-12, 4});
  EXPECT_EQ(step_times(schedule), (std::vector<double>{0, 0.5, 0.75, 1, 2, 3, 4}));
  std::vector<std::pair<std::int64_t, double>> outputs;
  for (const auto& output : schedule.outputs()) outputs.emplace_back(output.step, output.time);
  EXPECT_EQ(outputs, (decltype(outputs){{0, 0}, {1, 0.5}, {2, 0.75}, {4, 2 - 1e-12}, {6, 4}}));
}

TEST(Schedule, LogStepsHaveGeometricMiddles) {
  const Schedule schedule(
      {.start = 1, .end = 16, .steps = 2, .accuracy = {}, .spacing = StepSpacing::log}, {});
  EXPECT_EQ(step_times(schedule), (std::vector<double>{1, 4, 16}));
  EXPECT_EQ(schedule.middle(schedule.time(1), schedule.time(2)), 8);
}

}  // namespace
}  // namespace gpusim
