#include "kernels/ranks/slab_balance.hpp"

#include <numeric>
#include <random>

#include <gtest/gtest.h>

namespace gpusim {
namespace {

Problem balanced_box(int side, int ranks) {
  Problem whole;
  whole.mesh = MeshGeometry(side, 1);
  whole.ranks = {0, ranks};
  whole.balances_slabs = true;
  return whole;
}

SlabLoad even_load(const Problem& whole, std::uint64_t in_each_bin) {
  const std::vector<std::uint64_t> each(balanced_bins(whole), in_each_bin);
  return {each, each};
}

std::uint64_t most_in_a_slab(const std::vector<std::uint64_t>& of_bins, const SlabCuts& cuts) {
  const std::vector<int> starts = cuts.starts();
  std::uint64_t most = 0;
  for (std::size_t rank = 0; rank + 1 < starts.size(); ++rank)
    most = std::max(
        most, std::reduce(of_bins.begin() + starts[rank], of_bins.begin() + starts[rank + 1]));
  return most;
}

TEST(SlabBalance, AnEvenLoadMovesNothing) {
  const Problem whole = balanced_box(32, 4);
  EXPECT_FALSE(better_cuts(whole, even_load(whole, 100)));
}

TEST(SlabBalance, NoRankGetsMoreThanItsShareAndABin) {
  std::mt19937 random(1);
  for (int ranks = 2; ranks < 12; ++ranks) {
    Problem whole = balanced_box(22, ranks);
    SlabLoad load = even_load(whole, 3);
    const std::size_t first = random() % 8 + (ranks % 2 == 0 ? 0 : 330);
    for (std::size_t bin = first; bin < first + 14; ++bin) load.work[bin] += 1000 + random() % 1000;
    whole.cuts = better_cuts(whole, load).value_or(SlabCuts());
    ASSERT_EQ(std::ssize(whole.cuts.starts()), ranks + 1);
    EXPECT_EQ(whole.cuts.starts().back(), balanced_bins(whole));
    EXPECT_LE(
        most_in_a_slab(load.work, whole.cuts),
        std::reduce(load.work.begin(), load.work.end()) / ranks + std::ranges::max(load.work));
    for (int bin = 0; bin < balanced_bins(whole); ++bin) {
      const Interval own = whole.cuts.bins(whole.ranks, whole.cuts.owner(whole.ranks, bin, 22), 22);
      EXPECT_TRUE(bin >= own.first && bin < own.end());
    }
  }
}

TEST(SlabBalance, ALargeRunKeepsToItsMemory) {
  const Problem whole = balanced_box(1024, 4);
  SlabLoad load = even_load(whole, 1 << 16);
  for (int bin = 0; bin < 4096; ++bin) load.work[bin] *= 100;
  const SlabCuts cuts = better_cuts(whole, load).value_or(SlabCuts());
  EXPECT_EQ(most_in_a_slab(load.particles, cuts), (std::uint64_t{1} << 28U) * 5 / 4);
}

}  // namespace
}  // namespace gpusim
