#include "kernels/particles/slabs.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "kernels/particles/particle_copy.hpp"
#include "kernels/physics/shuffle.hpp"
#include "kernels/ranks/dispatch.cuh"
#include "layouts/mappings/aosoa.hpp"

namespace gpusim {
namespace {

RC_GTEST_PROP(Ranks, AnItemLiesInItsOwnersShare, ()) {
  const Ranks ranks{0, *rc::gen::inRange(1, 5000)};
  const std::int64_t total = *rc::gen::element<std::int64_t>(1, 3, 4097, std::int64_t{1} << 37U);
  const auto item = static_cast<std::int64_t>(scramble(*rc::gen::arbitrary<int>()) % total);
  const Interval share = ranks.share(total, ranks.owner(item, total));
  RC_ASSERT(share.first <= item && item < share.end());
}

RC_GTEST_PROP(Slabs, EveryPlaneThatARankNeedsHasAPlaceOfItsOwn, ()) {
  Problem problem;
  problem.mesh = MeshGeometry(2 * *rc::gen::inRange(2, 40), 1);
  problem.ranks.count = *rc::gen::inRange(2, 12);
  problem.ranks.rank = *rc::gen::inRange(0, problem.ranks.count);
  const Slabs slabs(problem, MeshGeometry(2 * *rc::gen::inRange(2, 40), 1), {2, 3});
  const MeshGeometry stored = slabs.stored();
  for (const Interval& needed : {slabs.touched(slabs.ranks.rank), slabs.ranks.share(stored.side)}) {
    for (auto x = static_cast<int>(needed.first); x < needed.end(); ++x) {
      RC_ASSERT(stored.wrap(stored.first_plane + stored.plane(stored.wrap(x))) == stored.wrap(x));
    }
  }
}

TEST(PackedParticle, KeepsAGlobalIndexPastThirtyTwoBits) {
  constexpr std::int64_t kFirst = (std::int64_t{1} << 36U) - 1;
  const auto cpu = open_cpu();
  ParticleStore particles(*cpu, AosoaLayout::mapping, 2,
                          {.with_mass = true, .with_global_indices = true});
  cpu->clear(particles.column(0).data(), particles.column(0).bytes());
  number_rows(particles, 0);
  number_global_indices(particles, kFirst);
  particles.view()[Field::vy].set(1, 2.5F);
  particles.reserve(100);
  PackedParticle::of(particles.view(), 1, particles.global_indices())
      .unpack(particles.view(), 70, 50, particles.global_indices());
  EXPECT_EQ(particles.view().velocity(70).y, 2.5F);
  EXPECT_EQ(particles.global_indices()[particles.view()[Field::row][70]], kFirst + 1);
}

}  // namespace
}  // namespace gpusim
