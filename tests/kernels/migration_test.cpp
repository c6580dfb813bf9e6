#include "kernels/ranks/migration.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "layouts/catalogue.hpp"
#include "tests/kernels/kernel_fixture.hpp"
#include "tests/kernels/marked_columns.hpp"

namespace gpusim::test {
namespace {

/// A particle's bits, without its row.
using Bits = std::array<Word, 7>;

Bits bits_of(const Particle& particle) {
  Bits bits;
  std::memcpy(bits.data(), &particle, sizeof bits);
  return bits;
}

/// Global indices past 32 bits must survive the journey.
constexpr std::uint64_t kFirstIndex = std::uint64_t{1} << 33U;

class MigrationOnRanks : public KernelTest {
 protected:
  void SetUp() override {
    if (!world().are_several()) GTEST_SKIP() << "it runs under mpirun";
    KernelTest::SetUp();
  }

  /// Particle i starts on the rank first_holder(i), and must end in the slab that it lies in,
  /// with its declared columns.
  void expect_arrival(const std::vector<Particle>& all, int side, int (*first_holder)(Row)) {
    Problem whole = problem_of(all, Method::periodic_mesh, side);
    whole.ranks = world();
    const Interval slab = whole.ranks.share(side);
    std::vector<Particle> own;
    std::vector<std::uint64_t> indices;
    std::map<std::uint64_t, Bits> expected;
    for (Particle p : all) {
      const auto plane = static_cast<int>(double{p.position.x} * side);
      if (plane >= slab.first && plane < slab.end()) expected[kFirstIndex + p.row] = bits_of(p);
      if (first_holder(p.row) != whole.ranks.rank) continue;
      indices.push_back(kFirstIndex + p.row);
      p.row = static_cast<Row>(own.size());
      own.push_back(p);
    }
    std::reverse(own.begin(), own.end());  // So that a slot is not its row.

    for (const Mapping* mapping : all_mappings()) {
      SCOPED_TRACE(mapping->name);
      ParticleStore store = upload(own, *mapping, &indices);
      store.declare(kMarkedColumns);
      mark_all(store);
      Migration migration(*device_, whole, store.format());
      store.reserve(migration.plan(store));
      migration.move(store);

      const auto index_of_row = download(*device_, store.global_indices().of_row, store.count());
      std::map<std::uint64_t, Bits> found;
      for (const Particle& p : read(store)) found[index_of_row.at(p.row)] = bits_of(p);
      EXPECT_EQ(store.count(), std::ssize(expected));
      EXPECT_TRUE(found == expected);
      expect_all_marks(store);
      EXPECT_EQ(migration.plan(store), store.count());
      EXPECT_FALSE(migration.move(store));
    }
  }
};
GPUSIM_ON_EACH_DEVICE(MigrationOnRanks);

TEST_P(MigrationOnRanks, ScatteredParticlesReachTheirSlabsInSeveralRounds) {
  expect_arrival(clustered(20011), 16,
                 [](Row row) { return static_cast<int>(row / 7) % world().count; });
}

TEST_P(MigrationOnRanks, OneRankMayStartWithThemAll) {
  expect_arrival(clustered(5003), 32, [](Row) { return world().count - 1; });
}

TEST_P(MigrationOnRanks, OneRankMayEndWithThemAll) {
  std::vector<Particle> particles = clustered(5003);
  for (Particle& p : particles) p.position.x = p.row % 2 == 0 ? 0.75F : std::nextafter(1.0F, 0.0F);
  expect_arrival(particles, 4, [](Row row) { return static_cast<int>(row) % world().count; });
}

}  // namespace
}  // namespace gpusim::test
