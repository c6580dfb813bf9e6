#include "kernels/halos/copied_slabs.hpp"

#include <map>

#include "kernels/backend/arena.hpp"
#include "tests/kernels/kernel_fixture.hpp"

namespace gpusim::test {
namespace {

using CopiedSlabs = KernelTest;
GPUSIM_ON_EACH_DEVICE(CopiedSlabs);

template <class Member>
std::map<std::vector<std::uint64_t>, HaloMoments> by_members(const FoundHalos& halos,
                                                             const std::vector<Member>& members) {
  std::map<std::vector<std::uint64_t>, HaloMoments> groups;
  for (std::size_t i = 0; i < halos.moments.size(); ++i)
    groups[{members.begin() + halos.starts[i], members.begin() + halos.starts[i + 1]}] =
        halos.moments[i];
  return groups;
}

// One clump lies round the box's corner, and the smaller slabs cannot hold a clump.
TEST_P(CopiedSlabs, GiveTheGroupsOfTheWholeBox) {
  const ParticleStore store = upload(clustered(3001));
  const ReadoutSource source{.particles = &store};
  for (const GroupSpec& spec : {GroupSpec{1, 0.004F, 2, {1}}, GroupSpec{1, 0.012F, 25, {1}},
                                GroupSpec{1, 0.01F, 3, {1}, {1, {{500, 2000}}}}}) {
    const FoundHalos whole = find_groups(*device_, spec, source, true);
    const auto expected = by_members(whole, whole.members);
    ASSERT_GE(expected.size(), 2);
    for (const int particles : {3001, 600}) {
      SCOPED_TRACE(testing::Message() << spec.linking_length << ", slabs of " << particles);
      const Buffer<char> memory(*device_, particles * kCopiedSlabBytes);
      const auto [halos, members] = find_groups_in_copies(
          *open_arena(*device_, memory.data(), memory.bytes()), spec, source, true);
      ASSERT_EQ(halos.starts, whole.starts);
      for (const auto& [rows, found] : by_members(halos, members)) {
        ASSERT_TRUE(expected.contains(rows));
        for (int axis = 0; axis < 3; ++axis) {
          EXPECT_NEAR(std::remainder(found.position[axis] - expected.at(rows).position[axis], 1), 0,
                      1e-7);
          EXPECT_NEAR(found.velocity[axis], expected.at(rows).velocity[axis], 1e-12);
        }
      }
    }
  }
  EXPECT_THROW(find_groups_in_copies(*device_, {1, 0.11F, 2, {1}}, source, false),
               std::runtime_error);
}

}  // namespace
}  // namespace gpusim::test
