#include <algorithm>
#include <array>
#include <set>

#include "tests/sim/engine/stepper_fixture.hpp"

namespace gpusim {
namespace {

/// As a periodic mesh run has it by default: the corrected force, with PCS.
Scene corrected_scene(int count, int side) {
  Scene scene = clustered_scene(count, side, 4);
  scene.is_corrected = true;
  return scene;
}

Scene extended(Scene scene) {
  scene.codec = Codec::extended;
  return scene;
}

constexpr std::array kPairMethods{Method::direct, Method::tree, Method::treepm,
                                  Method::isolated_mesh};

class Variants : public OnEachDevice {
 protected:
  /// Ten steps in which the fastest particles cross several cells.
  std::uint64_t final_hash(const Scene& scene, const Pipeline& pipeline) {
    Stepper stepper = make_stepper(scene, pipeline);
    const float kick = scene.method == Method::periodic_mesh
                           ? 100 / static_cast<float>(scene.problem().total_fixed_mass)
                           : 1e-4F;
    const KickDrift update{
        .kick = kick, .drift = 0.01F, .far_kick = scene.method == Method::treepm ? kick : 0};
    const std::int64_t allocations = device_->allocations();
    for (int step = 0; step <= 10; ++step) {
      step == 5 && pipeline.reorders() ? stepper.domain.reorder() : stepper.order(step, 10 - step);
      stepper.gravity().find_forces(true);
      stepper.gravity().push(update);
    }
    EXPECT_EQ(device_->allocations(), allocations) << "the step loop allocated";
    EXPECT_EQ(count_non_finite({*device_}, stepper.workspace().particles), 0U);
    return hash_particles(stepper.workspace().particles);
  }

  void expect_same_bits(const Scene& scene, const std::vector<Pipeline>& pipelines) {
    const std::uint64_t expected = final_hash(scene, defaults());
    EXPECT_NE(expected, hash_particles(make_stepper(scene, defaults()).workspace().particles));
    for (const Pipeline& pipeline : pipelines) {
      EXPECT_EQ(final_hash(scene, pipeline), expected) << pipeline.summary();
    }
  }

  void expect_declared_memory(const Scene& scene, const Pipeline& pipeline, double tolerance) {
    const Stepper stepper = make_stepper(scene, pipeline);
    const auto declared = static_cast<double>(pipeline.bytes_for(scene.problem()));
    EXPECT_NEAR(static_cast<double>(device_->held_bytes()), declared, tolerance * declared)
        << pipeline.summary();
  }

  [[nodiscard]] std::vector<Pipeline> every_combination(
      Method method = Method::periodic_mesh) const {
    Problem problem;
    problem.method = method;
    std::vector<Pipeline> pipelines{defaults()};
    for (const std::string& stage : stage_keys()) {
      if (!stage_acts(stage, problem)) continue;
      std::vector<Pipeline> longer;
      for (const Pipeline& pipeline : pipelines) {
        for (const Variant& variant : list_variants(stage, GetParam())) {
          longer.push_back(pipeline.with(stage, variant.name));
        }
      }
      pipelines = longer;
    }
    return pipelines;
  }

  /// Enough pipelines that any two variants of different stages meet in one.
  [[nodiscard]] std::vector<Pipeline> all_pairs(Method method = Method::periodic_mesh) const {
    std::vector<Pipeline> candidates = every_combination(method);
    std::shuffle(candidates.begin(), candidates.end(), std::mt19937(1));
    std::set<std::pair<const Variant*, const Variant*>> met;
    std::vector<Pipeline> chosen;
    for (const Pipeline& pipeline : candidates) {
      const std::size_t before = met.size();
      for (const std::string& a : stage_keys()) {
        for (const std::string& b : stage_keys()) met.emplace(&pipeline[a], &pipeline[b]);
      }
      if (met.size() > before) chosen.push_back(pipeline);
    }
    return chosen;
  }
};
GPUSIM_TEST_ON_EACH_DEVICE(Variants);

TEST_P(Variants, AllPairsGiveTheSameBits) {
  for (const int order : {2, 3, 4}) expect_same_bits(clustered_scene(6007, 48, order), all_pairs());
}

TEST_P(Variants, AllPairsGiveTheSameBitsUnderTheCorrectedForce) {
  expect_same_bits(corrected_scene(6007, 48), all_pairs());
}

TEST_P(Variants, AllPairsGiveTheSameBitsForExtendedPositions) {
  for (const Scene& scene :
       {clustered_scene(6007, 48, 2), clustered_scene(9001, 24, 3), corrected_scene(9001, 24)})
    expect_same_bits(extended(scene), all_pairs());
}

TEST_P(Variants, AllPairsGiveTheSameBitsForEqualMassesOnAnAwkwardMesh) {
  Scene scene = clustered_scene(30011, 38, 2);
  scene.equal_masses = true;
  for (Particle& particle : scene.particles) particle.mass = 0x1p20F;
  expect_same_bits(scene, all_pairs());
}

TEST_P(Variants, AllPairsGiveTheSameBitsForLightParticles) {
  for (const int order : {2, 3, 4}) {
    Scene scene = clustered_scene(3001, 24, order);
    for (Particle& particle : scene.particles) {
      if (particle.row % 2 == 0) particle.mass *= particle.row % 4 == 0 ? 0x1p-21F : 0x1p-9F;
    }
    expect_same_bits(order == 3 ? extended(scene) : scene, all_pairs());
  }
}

TEST_P(Variants, AllPairsGiveTheSameBitsUnderEveryMethod) {
  for (const Method method : kPairMethods) {
    Scene scene = clustered_scene(701, 24, method == Method::treepm ? 4 : 2);
    scene.method = method;
    expect_same_bits(scene, all_pairs(method));
    expect_same_bits(extended(scene), all_pairs(method));
  }
}

TEST_P(Variants, OneParticleOnTheSmallestMeshGivesTheSameBits) {
  expect_same_bits(clustered_scene(1, 4, 4), all_pairs());
}

TEST_P(Variants, EveryCombinationGivesTheSameBits) {
  expect_same_bits(clustered_scene(3001, 32, 2), every_combination());
}

TEST_P(Variants, EveryOrderIsAPermutationThatKeepsParticlesWhole) {
  std::mt19937 random(1);
  for (const Pipeline& pipeline : all_pairs()) {
    const Scene scene = clustered_scene(1 + static_cast<int>(random() % 20000),
                                        20 + 2 * static_cast<int>(random() % 30), 2);
    SCOPED_TRACE(pipeline.summary());
    Stepper stepper = make_stepper(scene, pipeline);
    stepper.order(0, 0);
    ParticleStore arrays = in_layout(stepper.workspace().particles, SoaLayout::mapping);
    std::vector<std::vector<Word>> fields(kFieldCount);
    for (int f = 0; f < kFieldCount; ++f)
      fields[f] = download(*device_, arrays.column(f).data(), arrays.count());

    const std::vector<Word>& rows = fields.back();
    EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), scene.particles.size());
    EXPECT_EQ(std::is_sorted(rows.begin(), rows.end()), !pipeline.reorders()) << scene.side;
    for (std::size_t slot = 0; slot < rows.size(); ++slot) {
      Word expected[kFieldCount];
      std::memcpy(expected, &scene.particles.at(rows[slot]), sizeof expected);
      for (int f = 0; f < kFieldCount; ++f) ASSERT_EQ(fields[f][slot], expected[f]);
    }
  }
}

TEST_P(Variants, SortingPutsEachPatchInOneTile) {
  const Scene scene = clustered_scene(40009, 70, 2);
  for (const char* order : {"tiles", "morton"}) {
    Stepper stepper = make_stepper(scene, defaults().with("layout", "soa").with("order", order));
    stepper.order(0, 0);
    Workspace& work = stepper.workspace();
    const auto rows = download(*device_, work.particles.column(7).data(), work.problem.count);
    const auto tile = [&](std::uint32_t slot) {
      const Vec3 x = scene.particles[rows[slot]].position;
      return std::tuple(int(x.x * 70) / kTileSide, int(x.y * 70) / kTileSide,
                        int(x.z * 70) / kTileSide);
    };
    std::uint32_t next = 0;
    for (const Patch& patch : download(*device_, work.patches.data(), work.patches.count())) {
      ASSERT_EQ(patch.begin, next);
      for (; next < patch.end; ++next) ASSERT_EQ(tile(next), tile(patch.begin));
    }
    EXPECT_EQ(next, rows.size());
  }
}

TEST_P(Variants, EachPipelineTakesTheMemoryThatItDeclares) {
  for (const Scene& scene : {clustered_scene(100003, 64, 2), corrected_scene(100003, 64),
                             extended(corrected_scene(100003, 64))}) {
    for (const Pipeline& pipeline : all_pairs()) expect_declared_memory(scene, pipeline, 0.01);
  }
}

TEST_P(Variants, EachMethodTakesTheMemoryThatItDeclares) {
  Scene scene = clustered_scene(100003, 64, 2);
  for (const Method method : kPairMethods) {
    scene.method = method;
    expect_declared_memory(scene, defaults(), 0.02);
    expect_declared_memory(extended(scene), defaults(), 0.02);
  }
}

}  // namespace
}  // namespace gpusim
