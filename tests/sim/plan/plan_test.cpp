#include "sim/plan/plan.hpp"

#include <sstream>

#include <gmock/gmock.h>

#include "sim/plan/survey_input.hpp"
#include "tests/io/input/binary_fixture.hpp"
#include "tests/io/output/scratch_folder.hpp"

namespace gpusim {
namespace {

using test::BinarySnapshot;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Keys = std::vector<std::string>;

/// The critical density in 1e10 Msun/h per (Mpc/h)^3.
constexpr double critical_density = 27.7475;

Keys operator+(Keys keys, const Keys& more) {
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

/// Four particles with the mass of omega_m = 0.3 in a box of 10 Mpc/h, at a = 1/4.
BinarySnapshot cosmological() {
  BinarySnapshot snapshot;
  snapshot.mass_table[1] = 0.3 * critical_density * 1000 / 4;
  snapshot.time = 0.25;
  snapshot.redshift = 3;
  snapshot.box = 10;
  snapshot.omega_m = 0.3;
  snapshot.omega_lambda = 0.7;
  snapshot.h = 0.5;
  return snapshot;
}

class Planning : public testing::Test {
 protected:
  Plan resolve(const Keys& keys, const std::string& toml = "") {
    folder.write("run.toml", toml);
    log.str("");
    const Config request = load_config(folder.path() / "run.toml", keys, {});
    const Input input = open_input(request);
    log_input(request, input, Log(log));
    Plan plan = choose(request, survey_input(request, input, Log(log)), DeviceKind::cpu);
    plan.remarks.print(Log(log));
    source = input.particles.open(plan.universe);
    return plan;
  }

  std::string fault(const Keys& keys) {
    try {
      resolve(keys);
    } catch (const InputError& error) {
      return error.what();
    }
    return "no fault";
  }

  Keys reading(const BinarySnapshot& snapshot) {
    folder.write("input", snapshot.bytes());
    return {"input.file=" + (folder.path() / "input").string(), "time.steps=1"};
  }

  /// Of the last plan's particles.
  std::array<float, 2> second_x_and_vx() {
    std::array<float, 6> row{};
    source->read_positions(1, 1, 1, {&row[0], &row[1], &row[2]});
    source->read_velocities(1, 1, 1, {&row[3], &row[4], &row[5]});
    return {row[0], row[3]};
  }

  const Keys uniform = {"generate.kind=uniform", "generate.count=8", "box.size=10", "time.steps=1"};
  const Keys comoving = uniform + Keys{"cosmology.omega_m=0.3"};
  const Keys treepm = {"generate.per_side=8", "box.size=10", "cosmology.omega_m=0.3",
                       "gravity.method=treepm", "gravity.softening=0.1"};
  const Keys sphere = {"generate.kind=plummer", "generate.count=99", "gravity.method=tree",
                       "gravity.softening=0.1", "time.end=1"};
  test::ScratchFolder folder;
  std::ostringstream log;
  std::unique_ptr<PhaseSpaceSource> source;
};

TEST_F(Planning, AStaticRunDefaultsToUnitGAndMass) {
  const Plan plan = resolve(uniform + Keys{"time.end=2"});
  EXPECT_EQ(plan.universe.gravitational_constant, 1);
  EXPECT_FALSE(plan.universe.units || plan.universe.cosmology);
  EXPECT_EQ(plan.config.time.start, 0);
  EXPECT_EQ(plan.labels->total_mass, 8);
}

TEST_F(Planning, AComovingRunDefaultsToMegaparsecsAndTheMassOfOmega) {
  const Plan plan = resolve(comoving);
  EXPECT_NEAR(plan.universe.gravitational_constant, 43.018708, 1e-6);
  EXPECT_EQ(plan.universe.hubble_constant, 100);
  EXPECT_DOUBLE_EQ(plan.universe.cosmology->omega_lambda, 0.7);
  EXPECT_EQ(plan.config.time.start, 0.02);
  EXPECT_EQ(plan.config.time.end, 1);
  EXPECT_NEAR(plan.labels->total_mass, 0.3 * critical_density * 1000, 0.1);
  EXPECT_EQ(resolve(comoving + Keys{"units.G=1"}).universe.hubble_constant, 100);
  EXPECT_DOUBLE_EQ(resolve(comoving + Keys{"units.length=kpc"}).universe.hubble_constant, 0.1);
}

TEST_F(Planning, TheDefaultMeshIsTheNextEvenSmoothSide) {
  for (const auto& [count, mesh] : std::vector<std::pair<std::int64_t, int>>{
           {1, 16}, {4096, 16}, {4097, 18}, {9261, 24}, {134217728, 512}, {4294967295, 1680}}) {
    const Keys keys = comoving + Keys{"generate.count=" + std::to_string(count)};
    EXPECT_EQ(resolve(keys).config.gravity.mesh, mesh) << count;
  }
}

TEST_F(Planning, NamesTheKeyAtFault) {
  const Keys lpt = {"generate.kind=lpt", "generate.per_side=4", "box.size=10"};
  const std::vector<std::pair<Keys, std::string>> faults = {
      {uniform, "time.end: missing"},
      {lpt + Keys{"cosmology.omega_m=0.3", "gravity.method=pm"}, "time.steps: missing"},
      {lpt + Keys{"cosmology.omega_m=0.04"}, "cosmology.omega_b"},
      {uniform + Keys{"time.end=0"}, "time.end: 0 must be later or earlier"},
      {uniform + Keys{"time.end=1", "time.spacing=log"}, "time.spacing"},
      {uniform + Keys{"time.end=1", "output.times=[1.001]"}, "output.times: 1.001"},
      {uniform + Keys{"time.end=1", "output.redshifts=[1]"}, "output.redshifts"},
      {comoving + Keys{"output.redshifts=[99]"}, "output.redshifts: 99"},
      {comoving + Keys{"time.start=0"}, "time.start"},
      {comoving + Keys{"cosmology.omega_lambda=2"}, "H^2"},
      {comoving + Keys{"generate.count=2e11"}, "generate.count: 200000000000"}};
  for (const auto& [keys, cause] : faults) EXPECT_THAT(fault(keys), HasSubstr(cause));
}

TEST_F(Planning, TreePmPicksItsMeshAndItsSteps) {
  for (const auto& [side, mesh] : std::vector<std::pair<int, int>>{{8, 48}, {32, 64}, {33, 66}}) {
    const Config config =
        resolve(treepm + Keys{"generate.per_side=" + std::to_string(side)}).config;
    EXPECT_EQ(config.gravity.mesh, mesh);
    EXPECT_EQ(config.box.boundary, Boundary::periodic);
    EXPECT_TRUE(config.time.accuracy == 0.025 && !config.time.steps);
  }
}

TEST_F(Planning, RefusesWhatAMethodOrABoundaryRulesOut) {
  const Keys isolated_pm =
      uniform + Keys{"gravity.method=pm", "box.boundary=isolated", "time.end=1"};
  const std::vector<std::pair<Keys, std::string>> faults = {
      {treepm + Keys{"gravity.mesh=8"}, "gravity.mesh"},
      {treepm + Keys{"gravity.softening=0.9"}, "gravity.softening: 0.9 is too large"},
      {treepm + Keys{"gravity.softening=0"}, "gravity.softening: it is 0 for type 1"},
      {treepm + Keys{"gravity.method=tree"}, "a comoving run"},
      {treepm + Keys{"time.integrator=bullfrog"}, "time.steps: missing"},
      {sphere + Keys{"gravity.method=treepm"}, "needs a periodic box.boundary"},
      {sphere + Keys{"box.boundary=periodic"}, "box.boundary"},
      {sphere + Keys{"output.halos=true"}, "output.halos"},
      {sphere + Keys{"output.power_spectrum=true"}, "output.power_spectrum"},
      {sphere + Keys{"time.steps=1", "time.integrator=fastpm"}, "only for a comoving run"},
      {sphere + Keys{"generate.count=1", "generate.separation=9"}, "generate.count"},
      {isolated_pm + Keys{"gravity.mesh=8"}, "gravity.mesh"},
      {isolated_pm + Keys{"gravity.mesh=4096"}, "gravity.mesh"}};
  for (const auto& [keys, cause] : faults) EXPECT_THAT(fault(keys), HasSubstr(cause));
}

TEST_F(Planning, AListOfSofteningsCoversEachType) {
  BinarySnapshot snapshot;
  snapshot.counts = {0, 2, 0, 2, 1, 0};
  const Keys keys = reading(snapshot) + Keys{"gravity.method=direct", "time.end=1"};
  EXPECT_THAT(resolve(keys + Keys{"gravity.softening=[7,8,9]"}).config.gravity.softening,
              ElementsAre(0, 7, 0, 8, 9));
  EXPECT_THAT(log.str(), HasSubstr("8 for type 3"));
  EXPECT_EQ(resolve(keys + Keys{"gravity.softening=[1,2,3,4,5]"}).config.gravity.softening_of(3),
            4);
  EXPECT_EQ(resolve(keys + Keys{"gravity.softening=6"}).config.gravity.softening_of(3), 6);
  EXPECT_THAT(fault(keys + Keys{"gravity.softening=[1,2]"}), HasSubstr("do not reach type 4"));
}

TEST_F(Planning, AnIsolatedInputIsMeasuredFromItsMedian) {
  BinarySnapshot line;
  line.counts[1] = 1'500'001;  // More than the sample holds.
  line.wide_reals = true;
  const Plan plan = resolve(reading(line) + Keys{"gravity.method=pm", "units.G=1",
                                                 "box.boundary=isolated", "time.end=1"});
  const Universe& universe = plan.universe;
  EXPECT_NEAR(universe.radius, 3.75e5 * std::sqrt(3), 5e3);
  EXPECT_THAT(universe.origin, testing::Each(23 * 32768));
  EXPECT_NEAR(universe.box_size, 2e6, 2e4);
  EXPECT_EQ(plan.config.box.size, universe.box_size);
  EXPECT_NEAR(universe.bulk_velocity[0], -7.5e5, 200);
  EXPECT_THAT(second_x_and_vx(), ElementsAre(1 - 23 * 32768, -1 - universe.bulk_velocity[0]));
}

TEST_F(Planning, OneParticleHasItsSofteningForARadius) {
  BinarySnapshot one;
  one.counts[1] = 1;
  one.box = 5;
  const Keys keys = reading(one) + Keys{"gravity.method=tree", "time.end=1"};
  const Plan plan = resolve(keys + Keys{"gravity.softening=0.3"});
  EXPECT_THAT(plan.universe.origin, ElementsAre(0, 0.25, 0.5));
  EXPECT_EQ(plan.universe.radius, 0.3);
  EXPECT_EQ(plan.universe.box_size, 5);
  EXPECT_FALSE(plan.config.gravity.mesh);
  EXPECT_EQ(resolve(keys + Keys{"gravity.softening=0"}).universe.radius, 1);
}

TEST_F(Planning, TimesThatAreOffByRoundingAreSnapped) {
  BinarySnapshot snapshot = cosmological();
  snapshot.time = 0.25000000000000006;
  const Plan plan = resolve(reading(snapshot) + Keys{"output.times=[0.25, 1.0000000001]"});
  EXPECT_THAT(plan.config.output.times, ElementsAre(snapshot.time, 1));

  snapshot.time = 0.9999999999999999;
  snapshot.redshift = 0;
  EXPECT_THAT(fault(reading(snapshot)), HasSubstr("time.end: 1, the default, must be later"));
  EXPECT_EQ(resolve(reading(snapshot) + Keys{"time.steps=0"}).config.time.end, snapshot.time);
}

TEST_F(Planning, TheConfigWinsWithAWarningThatShowsBothValues) {
  const Plan plan = resolve(reading(cosmological()) + Keys{"cosmology.h=0.7", "box.size=10"});
  EXPECT_EQ(plan.universe.cosmology->h, 0.7);
  EXPECT_THAT(log.str(), HasSubstr("warning: cosmology.h = 0.7 overrides the input's 0.5"));
  EXPECT_THAT(log.str(), Not(HasSubstr("box.size")));
}

TEST_F(Planning, TheSourceAppliesTheConventions) {
  resolve(reading(cosmological()));
  EXPECT_THAT(second_x_and_vx(), ElementsAre(1, -0.5));

  BinarySnapshot without_h = cosmological();
  without_h.box /= without_h.h;
  without_h.mass_table[1] /= without_h.h;
  const Plan plan =
      resolve(reading(without_h) + Keys{"input.per_h=false", "input.velocity_convention=peculiar"});
  EXPECT_THAT(second_x_and_vx(), ElementsAre(0.5, -1));
  EXPECT_EQ(plan.universe.box_size, 10);
  EXPECT_EQ(plan.labels->common_mass, cosmological().mass_table[1]);
}

TEST_F(Planning, AHeaderWithoutAFlagIsJudgedByItsTimes) {
  BinarySnapshot snapshot = cosmological();
  const Plan forced = resolve(reading(snapshot) + Keys{"time.start=0", "time.end=1"});
  EXPECT_FALSE(forced.universe.cosmology);
  EXPECT_THAT(second_x_and_vx(), ElementsAre(1, -1));

  snapshot.redshift = 0;  // A static run whose parameter file still has an Omega0.
  EXPECT_FALSE(resolve(reading(snapshot) + Keys{"time.end=1"}).universe.cosmology);
  snapshot.redshift = 49;
  EXPECT_THAT(fault(reading(snapshot)), HasSubstr("time.start: missing"));
  snapshot.time = 0;
  EXPECT_EQ(resolve(reading(snapshot)).config.time.start, 0.02);
}

TEST_F(Planning, TheTokenOmegaLambdaMeansZero) {
  BinarySnapshot snapshot = cosmological();
  snapshot.omega_lambda = 1e-30;
  EXPECT_EQ(resolve(reading(snapshot)).universe.cosmology->omega_lambda, 0);
}

TEST_F(Planning, TheMassDecidesOnKiloparsecsOnlyWhereNoUnitIsStated) {
  BinarySnapshot snapshot = cosmological();
  snapshot.box *= 1000;
  EXPECT_DOUBLE_EQ(resolve(reading(snapshot)).universe.hubble_constant, 0.1);
  EXPECT_THAT(log.str(), HasSubstr("lengths are in kpc/h"));
  EXPECT_THAT(fault(reading(snapshot) + Keys{"units.length=Mpc"}), HasSubstr("factor of 1000"));
}

TEST_F(Planning, AMassThatDisagreesWithOmegaIsRefusedUnlessOverridden) {
  BinarySnapshot snapshot = cosmological();
  snapshot.mass_table[1] *= 1.009;
  EXPECT_EQ(fault(reading(snapshot)), "no fault");
  snapshot.mass_table[1] *= 1.002;
  EXPECT_THAT(fault(reading(snapshot)), HasSubstr("means omega_m = 0.3033, but omega_m = 0.3"));
  snapshot.mass_table[1] = cosmological().mass_table[1] / snapshot.h;
  EXPECT_THAT(fault(reading(snapshot)), HasSubstr("the masses lack a factor of h"));
  EXPECT_THAT(fault(reading(snapshot) + Keys{"time.steps=0"}), HasSubstr("total mass"));
  resolve(reading(snapshot) + Keys{"input.check_mass=false"});
  EXPECT_THAT(log.str(), testing::ContainsRegex("warning: .*total mass"));
}

TEST_F(Planning, TheFilledConfigRepeatsTheRunWithoutWarnings) {
  BinarySnapshot in_kpc = cosmological();
  in_kpc.box *= 1000;
  for (const Keys& keys :
       {uniform + Keys{"time.steps=0"}, comoving + Keys{"output.redshifts=[2]"},
        comoving + Keys{"units.G=2"}, reading(in_kpc), treepm, sphere + Keys{"gravity.mesh=32"},
        sphere + Keys{"gravity.method=pm", "gravity.softening=[]", "time.steps=0"}}) {
    const Plan first = resolve(keys);
    const Plan second = resolve({}, to_toml(first.config));
    EXPECT_EQ(to_toml(second.config), to_toml(first.config));
    EXPECT_EQ(second.universe.gravitational_constant, first.universe.gravitational_constant);
    EXPECT_EQ(second.universe.hubble_constant, first.universe.hubble_constant);
    EXPECT_EQ(second.labels->total_mass, first.labels->total_mass);
    EXPECT_THAT(log.str(), Not(HasSubstr("warning")));
  }
}

}  // namespace
}  // namespace gpusim
