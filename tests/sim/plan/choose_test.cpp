// choose() is asked about inputs that exist only as facts.

#include <gmock/gmock.h>

#include "sim/plan/plan.hpp"

namespace gpusim {
namespace {

/// A comoving lattice of equal masses, 1 Mpc/h apart.
InputFacts facts_of_lattice(std::int64_t side) {
  const auto box = static_cast<double>(side);
  ParticleLabels labels;
  labels.count = side * side * side;
  labels.types = {{1, labels.count}};
  labels.common_mass = 8.3;
  labels.total_mass = labels.common_mass * static_cast<double>(labels.count);

  InputFacts facts;
  facts.keys.input.emplace().file = "no such file";
  facts.keys.box = {box, Boundary::periodic};
  facts.keys.softening = {0.04};
  facts.keys.start = 0.02;
  facts.universe.box_size = facts.extent = box;
  facts.universe.gravitational_constant = 43;
  facts.universe.cosmology.emplace();
  facts.universe.hubble_constant = 100;
  facts.labels = std::make_shared<const ParticleLabels>(labels);
  facts.lattice_side = static_cast<int>(side);
  facts.lightest_mass = facts.heaviest_mass = labels.common_mass;
  const std::uint64_t total = static_cast<std::uint64_t>(labels.count) << 20U;
  facts.fixed_masses = {0x1p-20 * labels.common_mass, total, total};
  facts.typical_speed = 19 * box;
  facts.motion.relative_speed = 50;
  return facts;
}

Config treepm_request() {
  Config request;
  request.gravity.method = GravityMethod::treepm;
  request.output.power_spectrum = request.output.halos = true;
  return request;
}

TEST(Choose, PlansARunTooLargeForAnyMachineWithoutAFileOrADevice) {
  const Plan plan = choose(treepm_request(), facts_of_lattice(4096), DeviceKind::gpu);
  EXPECT_EQ(plan.config.gravity.mesh, 4096);
  EXPECT_EQ(plan.config.output.power_mesh, 4096);
  EXPECT_EQ(plan.config.time.end, 1);
  EXPECT_EQ(plan.config.time.stepping, Stepping::individual);
  // The softening is 164 ulps of a float in this box, and 256 are needed.
  EXPECT_EQ(plan.config.particles.precision, PositionPrecision::extended);
  EXPECT_THAT(plan.remarks.notes,
              testing::Contains(testing::HasSubstr("\"extended\": the softening")));
  EXPECT_DOUBLE_EQ(plan.halos.value().linking_length * plan.scales.length, 0.2);
}

TEST(Choose, KeepsEveryChoiceWhenItIsAskedForItsOwnPlan) {
  for (const std::int64_t side : {9, 64, 4096}) {
    const InputFacts facts = facts_of_lattice(side);
    const Plan plan = choose(treepm_request(), facts, DeviceKind::cpu);
    const Plan again = choose(plan.config, facts, DeviceKind::cpu);
    EXPECT_EQ(to_toml(again.config), to_toml(plan.config));
    EXPECT_EQ(again.problem.cutoff, plan.problem.cutoff);
    EXPECT_EQ(again.scales.length, plan.scales.length);
  }
}

/// The plan of a lattice with nothing given but these keys.
Config chosen_for(const std::vector<std::string>& keys, InputFacts facts = facts_of_lattice(32)) {
  facts.keys.softening.clear();
  return choose(parse_config("input.file = 'any'", keys, {}, false), facts, DeviceKind::cpu).config;
}

TEST(Choose, ABoxGetsTreePmUnlessItsStepsAreCounted) {
  const Config open = chosen_for({});
  EXPECT_EQ(open.gravity.method, GravityMethod::treepm);
  EXPECT_THAT(open.gravity.softening, testing::ElementsAre(0.04));
  EXPECT_EQ(open.gravity.assignment_order, 4);

  const Config counted = chosen_for({"time.steps=10", "gravity.method=auto"});
  EXPECT_EQ(counted.gravity.method, GravityMethod::pm);
  EXPECT_EQ(counted.time.integrator, Integrator::bullfrog);
  EXPECT_FALSE(counted.is_users_choice("gravity.method"));
  EXPECT_EQ(chosen_for({"time.steps=0", "output.halos=true"}).gravity.method, GravityMethod::pm);
}

TEST(Choose, WhatAMeshCannotGiveMakesTheStepsLongOnes) {
  for (const char* key : {"output.halos=true", "output.subhalos=true", "gravity.softening=0.1",
                          "gravity.tolerance=0.01", "time.accuracy=0.1"}) {
    const Config config = chosen_for({"time.steps=10", "time.integrator=bullfrog", key});
    EXPECT_EQ(config.gravity.method, GravityMethod::treepm) << key;
    EXPECT_TRUE(config.time.has_long_steps() && config.has_individual_steps()) << key;
  }
  InputFacts zoom = facts_of_lattice(32);
  zoom.is_zoom = true;
  EXPECT_TRUE(chosen_for({"time.steps=10"}, zoom).time.has_long_steps());

  const Config named = chosen_for({"time.steps=10", "gravity.method=treepm"});
  EXPECT_TRUE(named.time.has_fixed_steps());
  EXPECT_EQ(named.time.integrator, Integrator::bullfrog);
}

}  // namespace
}  // namespace gpusim
