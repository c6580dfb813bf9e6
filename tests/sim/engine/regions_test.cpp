#include "kernels/physics/pair_force.hpp"
#include "sim/gravity/force_check.hpp"
#include "sim/gravity/treepm.hpp"
#include "tests/sim/engine/stepper_fixture.hpp"

namespace gpusim {
namespace {

/// TreePM whose trees hold only part of the box.
class Regions : public OnEachDevice {
 protected:
  struct Found {
    std::vector<Acceleration> short_range, long_range;
    double error;
  };

  static Scene regions_scene() {
    Scene scene = clustered_scene(6007, 64, 4);
    scene.particles[7].mass = 0x1p18F;
    scene.method = Method::treepm;
    return scene;
  }

  /// With `levels`, only for the particles of level 1, whose `slots` may be listed too.
  Found find(const char* order, std::int64_t most_in_one_tree,
             const std::vector<std::uint8_t>& levels = {},
             const std::vector<std::uint32_t>& slots = {}) {
    const Pipeline pipeline = defaults().with("order", order);
    Stepper stepper = make_stepper(regions_scene(), pipeline);
    stepper.order(0, 0);
    Workspace& work = stepper.workspace();
    const auto gravity = make_treepm({work, pipeline, *clock_}, most_in_one_tree);
    const auto by_row = [&](const Acceleration* accelerations) {
      return download(*device_, accelerations, work.problem.count);
    };
    if (!levels.empty()) {
      const Buffer<std::uint8_t> on_device(*device_, levels);
      const Buffer<std::uint32_t> listed(*device_, slots);
      gravity->find_active_forces(
          {on_device.data(), 1, std::ranges::count(levels, 1), listed.data()});
      return {by_row(gravity->forces().accelerations), {}, 0};
    }
    gravity->find_forces(true);
    gravity->find_potentials();
    const ReadoutSource source{&work.particles, index_rows(work), gravity->forces()};
    return {
        by_row(gravity->forces().accelerations), by_row(gravity->forces().far_accelerations),
        ForceCheck(*device_, work.problem).measure(source, 0, {0, work.problem.count}).relative()};
  }

  static bool have_same_bits(const std::vector<Acceleration>& a,
                             const std::vector<Acceleration>& b) {
    using Words = std::array<std::uint32_t, 4>;
    return std::ranges::equal(a, b, [](const Acceleration& x, const Acceleration& y) {
      return std::bit_cast<Words>(x) == std::bit_cast<Words>(y);
    });
  }

  /// Over the force's short and long range together.
  static double difference(const Acceleration& found, const Found& whole, std::size_t row) {
    const Vec3& expected = whole.short_range[row].force;
    return std::sqrt(squared_length(found.force - expected) /
                     (squared_length(expected) + squared_length(whole.long_range[row].force)));
  }
};
GPUSIM_TEST_ON_EACH_DEVICE(Regions);

TEST_P(Regions, SlabsGiveTheForcesOfOneTreeUnderEveryOrder) {
  const Found whole = find("input", kMostInOneTree);
  for (const std::int64_t most : {500, 4000}) {  // The first is less than a plane with a clump.
    const Found slabs = find("input", most);
    EXPECT_LT(slabs.error, 1e-3);
    EXPECT_TRUE(have_same_bits(slabs.long_range, whole.long_range));
    EXPECT_TRUE(have_same_bits(slabs.short_range, find("random", most).short_range));
    for (std::size_t row = 0; row < whole.short_range.size(); ++row) {
      ASSERT_LT(difference(slabs.short_range[row], whole, row), 0.02) << row;
      const float potential = whole.short_range[row].potential;
      ASSERT_NEAR(slabs.short_range[row].potential, potential, 1e-3 - 2e-3 * potential) << row;
    }
  }
}

TEST_P(Regions, OnlyActiveParticlesGetTheirForces) {
  const Found whole = find("input", kMostInOneTree);
  std::vector<std::uint8_t> levels(whole.short_range.size());
  for (std::size_t row = 0; row < levels.size(); row += 101) levels[row] = 1;
  for (const std::int64_t most : {std::int64_t{3000}, kMostInOneTree}) {
    const std::vector<Acceleration> found = find("input", most, levels).short_range;
    for (std::size_t row = 0; row < levels.size(); ++row) {
      if (levels[row] == 1) {
        ASSERT_LT(difference(found[row], whole, row), 0.02) << row;
      } else {
        ASSERT_EQ(squared_length(found[row].force), 0) << row;
      }
    }
  }
}

/// Each is a group of its own, whose leaf may hold nothing else.
TEST_P(Regions, LoneActiveParticlesKeepTheTolerance) {
  const Found whole = find("input", kMostInOneTree);
  std::vector<std::uint8_t> levels(whole.short_range.size());
  for (std::size_t row = 7; row < levels.size(); row += 151) levels[row] = 1;
  const std::vector<Acceleration> found = find("input", kMostInOneTree, levels).short_range;
  for (std::size_t row = 7; row < levels.size(); row += 151)
    EXPECT_LT(difference(found[row], whole, row), 4e-3) << row;
}

TEST_P(Regions, AFewActiveParticlesSumTheirPairs) {
  const Found whole = find("input", kMostInOneTree);
  const std::vector<std::uint32_t> slots{4000, 7, 12, 6006};
  std::vector<std::uint8_t> levels(whole.short_range.size());
  for (const std::uint32_t slot : slots) levels[slot] = 1;
  const std::vector<Acceleration> found = find("input", kMostInOneTree, levels, slots).short_range;
  for (const std::uint32_t row : slots) EXPECT_LT(difference(found[row], whole, row), 3e-3) << row;
  EXPECT_TRUE(have_same_bits(found, find("input", 500, levels, {7, 12, 4000, 6006}).short_range));
}

}  // namespace
}  // namespace gpusim
