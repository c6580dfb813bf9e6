#include <cmath>
#include <csignal>
#include <numbers>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gpusim.hpp"
#include "tests/sim/engine/stepper_fixture.hpp"

namespace gpusim::api {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;

constexpr const char* kBox = R"(
  generate.per_side = 10
  box.size = 40
  cosmology.omega_m = 0.3
  gravity.mesh = 20
  time.start = 0.1
)";

constexpr const char* kOrbit = R"(
  units.G = 1
  gravity = {method = "direct", softening = 1e-4}
  time = {end = 6.283185307179586, steps = 1001})";

/// A circular binary whose period is 2 pi, about x = 10.
const std::vector<double> kPosition{9.5, 0, 0, 10.5, 0, 0};
const std::vector<double> kVelocity{0, -0.5, 0, 0, 0.5, 0};
const std::vector<float> kMass{0.5, 0.5};

/// Along x, and the same everywhere. It is written on the host, so that it needs no nvcc.
class UniformField final : public ForceTerm {
 public:
  UniformField(double acceleration, Level level) : acceleration_(acceleration), level_(level) {}

  [[nodiscard]] const char* name() const override { return "uniform"; }
  [[nodiscard]] Level level() const override { return level_; }

  void accumulate(const ForceTargets& targets) override {
    Device& device = targets.particles->device();
    std::vector<Acceleration> sums = download(device, targets.sums, targets.particles->count());
    for (Acceleration& sum : sums)
      sum.force.x += static_cast<float>(acceleration_ / targets.acceleration);
    device.copy(targets.sums, sums.data(), sums.size() * sizeof(Acceleration));
    device.synchronize();
  }

 private:
  double acceleration_;
  Level level_;
};

class Api : public OnEachDevice {
 protected:
  [[nodiscard]] Options with(std::vector<std::string> overrides = {}) const {
    overrides.push_back(std::string("pipeline.device=") + kind_name(GetParam()));
    return {.overrides = overrides};
  }

  [[nodiscard]] Options binary() const {
    Options options = with();
    options.particles = Particles{.count = 2,
                                  .position = kPosition.data(),
                                  .velocity = kVelocity.data(),
                                  .mass = kMass.data()};
    return options;
  }

  const std::vector<std::vector<std::string>> methods_{
      {"time.steps=5"},
      {"time.steps=5", "time.integrator=bullfrog"},
      {"time.accuracy=0.1", "time.end=0.15", "gravity.method=treepm", "gravity.softening=0.002"}};
};

TEST_P(Api, FollowsAKeplerOrbitFromTheCallersArrays) {
  Simulation sim = Simulation::from_toml(kOrbit, binary());
  EXPECT_THAT(sim.read(Property::acceleration),
              Pointwise(DoubleNear(1e-6), {0.5, 0., 0., -0.5, 0., 0.}));
  EXPECT_THAT(sim.read(Property::potential), Pointwise(DoubleNear(1e-6), {-0.5, -0.5}));
  sim.advance_to(std::numbers::pi / 2);
  EXPECT_EQ(sim.time(), std::numbers::pi / 2);
  EXPECT_THAT(sim.read(Property::position),
              Pointwise(DoubleNear(1e-4), {10., -0.5, 0., 10., 0.5, 0.}));
  EXPECT_THAT(sim.read(Property::velocity),
              Pointwise(DoubleNear(1e-4), {0.5, 0., 0., -0.5, 0., 0.}));
  sim.run();
  EXPECT_EQ(sim.steps(), 1002);
  EXPECT_THAT(sim.read(Property::position), Pointwise(DoubleNear(1e-4), kPosition));
  EXPECT_EQ(sim.timings().force_evaluations, 1003);
  EXPECT_THAT(sim.warnings(), testing::IsEmpty());
}

TEST_P(Api, TakesAndFillsArraysOnTheDevice) {
  const Memory memory = GetParam() == DeviceKind::gpu ? Memory::device : Memory::host;
  const Buffer<double> position(*device_, kPosition);
  Options options = with();
  options.particles = Particles{.count = 2, .position = position.data(), .memory = memory};
  const Buffer<float> read(*device_, 6);
  Simulation::from_toml(kOrbit, options).read(Property::acceleration, read.data(), memory);
  EXPECT_THAT(download(*device_, read.data(), 6),
              Pointwise(testing::FloatNear(1e-6F), {1, 0, 0, -1, 0, 0}));
}

TEST_P(Api, ReadingBetweenStepsAndAnotherSimulationChangeNoBit) {
  for (const auto& method : methods_) {
    Simulation unread = Simulation::from_toml(kBox, with(method));
    Simulation read = Simulation::from_toml(kBox, with(method));
    std::thread beside([&] { unread.run(); });
    while (!read.is_done()) {
      read.step();
      for (const Property property : {Property::velocity, Property::potential}) {
        EXPECT_EQ(read.read(property).size(), 1000U * width_of(property));
      }
    }
    beside.join();
    EXPECT_EQ(read.state_hash(), unread.state_hash()) << method.back();
  }
}

TEST_P(Api, AdvancingToATimeIsAsAnOutputThere) {
  for (auto method : methods_) {
    Simulation stopped = Simulation::from_toml(kBox, with(method));
    stopped.advance_to(0.123);
    stopped.run();
    method.emplace_back("output.times=[0.123]");
    Simulation listed = Simulation::from_toml(kBox, with(method));
    listed.run();
    EXPECT_EQ(stopped.state_hash(), listed.state_hash()) << method.front();
  }
}

TEST_P(Api, AForceTermActsUnderEveryMethodAndAtEitherLevel) {
  for (const std::string method : {"pm", "treepm", "tree", "direct"}) {
    for (const auto level : {ForceTerm::Level::fast, ForceTerm::Level::slow}) {
      const std::vector<double> position{1, 2, 3, 7, 5, 4};
      Options options = with({"gravity.method=" + method});
      if (method != "pm") options.overrides.emplace_back("gravity.softening=0.01");
      options.particles = Particles{.count = 2, .position = position.data()};
      options.force_terms = {std::make_shared<UniformField>(3, level)};
      Simulation sim = Simulation::from_toml(
          "box.size = 10\nunits.G = 1e-9\ntime = {end = 1, accuracy = 0.1}", options);
      sim.advance_to(0.5);
      EXPECT_NEAR(sim.read(Property::acceleration)[3], 3, 1e-5) << method;
      EXPECT_NEAR(sim.read(Property::velocity)[3], 1.5, 1e-5) << method;
      sim.run();
      EXPECT_THAT(sim.read(Property::position),
                  Pointwise(DoubleNear(1e-4), {2.5, 2., 3., 8.5, 5., 4.}))
          << method;
    }
  }
}

TEST_P(Api, ThrowsOnBadInputAndGoesOn) {
  EXPECT_THAT([&] { Simulation::from_toml(kBox, with({"gravity.mash=3"})); },
              ThrowsMessage<InputError>(HasSubstr("gravity.mash")));
  const std::vector<double> broken{0, 0, 0, 1, NAN, 0};
  Options options = binary();
  options.particles->position = broken.data();
  EXPECT_THAT([&] { Simulation::from_toml(kOrbit, options); },
              ThrowsMessage<InputError>(HasSubstr("arrays: position")));

  Simulation sim = Simulation::from_toml(kOrbit, binary());
  EXPECT_THROW(sim.advance_to(7), InputError);
  EXPECT_THROW(sim.advance_to(NAN), InputError);
  sim.run();
  EXPECT_THROW(sim.step(), InputError);
  EXPECT_TRUE(sim.is_done());
}

TEST_P(Api, PrintsNothingAndLeavesTheSignalsAlone) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  Simulation sim = Simulation::from_toml(kBox, with({"time.steps=2", "gravity.mesh=4"}));
  sim.run();
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(sim.warnings(), testing::Contains(HasSubstr("gravity.mesh")));
  for (const int signal : {SIGTERM, SIGUSR1, SIGINT}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
  }
}

GPUSIM_TEST_ON_EACH_DEVICE(Api);

}  // namespace
}  // namespace gpusim::api
