#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "kernels/adjoint/cloud_adjoint.hpp"
#include "kernels/particles/window.hpp"
#include "kernels/physics/mass_shares.hpp"
#include "kernels/physics/philox.hpp"
#include "kernels/physics/shuffle.hpp"
#include "kernels/stages/order/sort_policy.hpp"

namespace gpusim {
namespace {

int any_below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

/// Often exactly on a node or half-way between two.
float any_coordinate(const MeshGeometry& mesh) {
  const int steps = *rc::gen::element(2 * mesh.side, 1 << 24);
  return mesh.wrap_coordinate(mesh.box * static_cast<float>(any_below(steps)) /
                              static_cast<float>(steps));
}

Vec3 any_position(const MeshGeometry& mesh) {
  return {any_coordinate(mesh), any_coordinate(mesh), any_coordinate(mesh)};
}

/// The centred B-spline, by its defining recursion.
double spline(int order, double x) {
  if (order == 2) return std::max(0.0, 1 - std::abs(x));
  const double half = order / 2.0;
  return ((half + x) * spline(order - 1, x + 0.5) + (half - x) * spline(order - 1, x - 0.5)) /
         (order - 1);
}

RC_GTEST_PROP(SpreadForce, GivesEachNodeTheSameShareFromAnyStart, ()) {
  const Cloud<4> cloud(any_position(MeshGeometry(16, 1)), MeshGeometry(16, 1));
  const auto shares_from = [&](const Int3& start) {
    const adjoint::CloudTurns<4> turns(cloud, start);
    std::map<std::array<int, 3>, std::int32_t> shares;
    adjoint::spread_force<Loops::rolled>(
        turns, {3e8F, -1e8F, 2e8F}, [&](int i, int j, const auto& line) {
          line.for_each([&](int k, std::int32_t share) {
            shares[{turns.x.node(i), turns.y.node(j), turns.z.node(k)}] = share;
          });
        });
    return shares;
  };
  RC_ASSERT(shares_from({}).size() == 160U);
  RC_ASSERT(shares_from({any_below(4), any_below(4), any_below(4)}) == shares_from({}));
}

RC_GTEST_PROP(MassShares, FollowTheSplineAndAddUpExactly, ()) {
  const MeshGeometry mesh(16, 1);
  const Vec3 position = any_position(mesh);
  const std::uint64_t fixed_mass = std::uint64_t(any_below(1 << 23))
                                   << any_below(2) * any_below(29);
  with_order(2 + any_below(3), [&](auto order) {
    const Cloud<order()> cloud(position, mesh);
    std::vector<std::uint64_t> shares;
    share_mass(cloud, static_cast<double>(fixed_mass),
               [&](int i, int j, int k, std::uint64_t share) {
                 const double weight = spline(order, cloud.x.first + i - 16.0 * position.x) *
                                       spline(order, cloud.y.first + j - 16.0 * position.y) *
                                       spline(order, cloud.z.first + k - 16.0 * position.z);
                 const auto mass = static_cast<double>(fixed_mass);
                 RC_ASSERT(std::abs(static_cast<double>(share) - weight * mass) <= 3 + 4e-7 * mass);
                 shares.push_back(share);
               });
    RC_ASSERT(std::accumulate(shares.begin(), shares.end(), std::uint64_t{0}) == fixed_mass);

    if (static_cast<float>(fixed_mass) >= kWideMass) return;
    std::vector<std::uint64_t> narrow;
    share_mass(cloud, static_cast<float>(fixed_mass),
               [&](int, int, int, std::uint32_t share) { narrow.push_back(share); });
    RC_ASSERT(narrow == shares);
  });
}

TEST(MeshGeometry, WrapsEveryCoordinateIntoTheBox) {
  const MeshGeometry mesh(20, 1.25);
  const float last = std::nextafter(mesh.box, 0.0F);
  EXPECT_EQ(mesh.wrap_coordinate(last), last);
  EXPECT_EQ(mesh.wrap_coordinate(1.25F), 0);
  EXPECT_EQ(mesh.wrap_coordinate(-0.25F), 1);
  EXPECT_EQ(mesh.wrap_coordinate(125.5F), 0.5F);
  for (const float x :
       {-1e-30F, 3e38F, -3e38F, std::numeric_limits<float>::infinity(), std::nanf("")}) {
    EXPECT_GE(mesh.wrap_coordinate(x), 0) << x;
    EXPECT_LT(mesh.wrap_coordinate(x), mesh.box) << x;
  }
}

TEST(MeshGeometry, IndicesPassThirtyTwoBits) {
  const MeshGeometry mesh(4096, 1);
  EXPECT_EQ(mesh.index(4095, 4095, 7), (4096LL * 4096 - 1) * mesh.pitch + 7);
  EXPECT_EQ(mesh.cells(), 1LL << 36U);
}

RC_GTEST_PROP(Window, HoldsTheNodesOfEveryCloudThatItLocates, ()) {
  const MeshGeometry mesh(4 + 2 * any_below(30), 1.5);
  const auto triple = [&](int from) {
    return Int3{from + any_below(mesh.side), from + any_below(mesh.side),
                from + any_below(mesh.side)};
  };
  const int capacity = 500 + any_below(100000);
  const GatherWindow<3> window({triple(0), triple(1)}, mesh, capacity, 2);
  RC_ASSERT(window.words() <= capacity);
  const Int3 size = window.size();
  for (int n = 0; n < 50; ++n) {
    const Int3 first = Cloud<3>(any_position(mesh), mesh).first();
    const int offset = window.locate(first);
    if (offset < 0) continue;
    for (const int softening_radius : {-1, 3}) {
      const int word = offset + window.offset(softening_radius, softening_radius, softening_radius);
      RC_ASSERT(word >= 0 && word < window.words());
      const Int3 node = window.node(word / size.z / size.y, word / size.z % size.y, word % size.z);
      for (int axis = 0; axis < 3; ++axis)
        RC_ASSERT(node[axis] == mesh.wrap(first[axis] + softening_radius));
    }
  }
}

TEST(Window, LosesNoParticleOfABoxThatFitsAcrossTheEdge) {
  const MeshGeometry mesh(64, 1);
  const GatherWindow<2> window({{60, 0, 55}, {16, 16, 16}}, mesh, 20000, 4);
  for (int i = 0; i < 16; ++i) {
    EXPECT_GE(window.locate({mesh.wrap(60 + i), i, mesh.wrap(55 + i)}), 0) << i;
  }
  EXPECT_EQ(window.locate({30, 0, 55}), -1);
}

RC_GTEST_PROP(Shuffle, IsAPermutation, (std::uint64_t seed, std::uint8_t draw)) {
  const int count = 1 + any_below(3000);
  const Shuffle shuffle(count, seed, draw);
  std::vector<int> hits(count);
  for (int i = 0; i < count; ++i) ++hits.at(shuffle(i));
  RC_ASSERT(std::count(hits.begin(), hits.end(), 1) == count);
}

TEST(Philox, GivesTheNumbersOfRandom123) {
  EXPECT_THAT(philox({}, 0).v,
              testing::ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(philox({{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}}, 0x299f31d0a4093822).v,
              testing::ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(Shuffle, ScattersNeighboursAndDiffersByDraw) {
  constexpr int kCount = 100003;
  const Shuffle first(kCount, 1, 0);
  const Shuffle second(kCount, 1, 1);
  double distance = 0;
  int agreements = 0;
  for (int i = 0; i + 1 < kCount; ++i) {
    distance += std::abs(static_cast<double>(first(i)) - first(i + 1)) / kCount / kCount;
    agreements += first(i) == second(i) ? 1 : 0;
  }
  EXPECT_NEAR(distance, 1.0 / 3, 0.005);  // The mean gap between two uniform numbers.
  EXPECT_LT(agreements, 10);
}

int steps_until_due(double growth, std::int64_t steps) {
  SortPolicy policy(200);
  EXPECT_TRUE(policy.due(std::nullopt, steps));
  policy.sorted();
  for (int step = 1; step <= steps; ++step) {
    if (policy.due(static_cast<std::uint64_t>(50 + growth * step), steps - step)) return step;
  }
  return -1;
}

TEST(SortPolicy, SortsAtTheBestIntervalAndOnlyIfThatIsRepaid) {
  EXPECT_NEAR(steps_until_due(4, 1000), std::sqrt(2 * 200 / 4), 1);
  EXPECT_EQ(steps_until_due(0, 1000), -1);
  EXPECT_EQ(steps_until_due(4, 12), -1);
}

}  // namespace
}  // namespace gpusim
