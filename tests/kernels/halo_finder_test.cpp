#include "kernels/halos/halo_finder.hpp"

#include <algorithm>
#include <set>

#include "tests/kernels/kernel_fixture.hpp"

namespace gpusim::test {
namespace {

using FriendsOfFriends = KernelTest;
GPUSIM_ON_EACH_DEVICE(FriendsOfFriends);

using Members = std::vector<Row>;

/// Grows each group from its first particle, by trying every other particle as a friend.
std::set<Members> link_all_pairs(const std::vector<Particle>& particles, double linking_length,
                                 std::size_t min_members) {
  std::set<Members> groups;
  std::vector<bool> is_taken(particles.size());
  for (const Particle& first : particles) {
    if (is_taken[first.row]) continue;
    is_taken[first.row] = true;
    Members members{first.row};
    for (std::size_t i = 0; i < members.size(); ++i) {
      for (const Particle& other : particles) {
        if (is_taken[other.row]) continue;
        const Point d = nearest_image(separation(particles[members[i]].position, other.position));
        if (length(d) > linking_length) continue;
        is_taken[other.row] = true;
        members.push_back(other.row);
      }
    }
    std::ranges::sort(members);
    if (members.size() >= min_members) groups.insert(members);
  }
  return groups;
}

void expect_moments(const HaloMoments& found, const std::vector<Particle>& particles,
                    const Members& members) {
  const Vec3 anchor = particles[members[0]].position;
  double fixed_mass = 0;
  Point offset{};
  Point momentum{};
  for (const Row row : members) {
    const Particle& p = particles[row];
    const Point d = nearest_image(separation(anchor, p.position));
    fixed_mass += p.mass;
    for (int axis = 0; axis < 3; ++axis) {
      offset[axis] += p.mass * d[axis];
      momentum[axis] += double{p.mass} * p.velocity[axis];
    }
  }
  EXPECT_EQ(found.fixed_mass, fixed_mass);
  for (int axis = 0; axis < 3; ++axis) {
    const double centre = anchor[axis] + offset[axis] / fixed_mass;
    EXPECT_NEAR(std::remainder(found.position[axis] - centre, 1), 0, 1e-7);
    EXPECT_NEAR(found.velocity[axis], momentum[axis] / fixed_mass, 1e-6);
  }
}

TEST_P(FriendsOfFriends, FindsTheGroupsThatAllPairsGive) {
  const std::vector<Particle> particles = clustered(2003);
  const ParticleStore store = upload(particles);
  for (const auto& [linking_length, min_members] :
       {std::pair(0.002F, 2), std::pair(0.007F, 3), std::pair(0.02F, 20), std::pair(0.045F, 2)}) {
    SCOPED_TRACE(linking_length);
    const FoundHalos found =
        find_groups(*device_, {1, linking_length, min_members, {}}, {.particles = &store}, true);

    std::vector<Members> groups;
    for (std::size_t halo = 0; halo < found.moments.size(); ++halo) {
      groups.emplace_back(found.members.begin() + found.starts[halo],
                          found.members.begin() + found.starts[halo + 1]);
      expect_moments(found.moments[halo], particles, groups.back());
    }
    const std::set<Members> expected = link_all_pairs(particles, linking_length, min_members);
    EXPECT_GE(expected.size(), 2);
    EXPECT_EQ(groups.size(), expected.size());
    EXPECT_EQ(std::set(groups.begin(), groups.end()), expected);
    EXPECT_TRUE(std::ranges::is_sorted(groups, std::greater(), &Members::size));
  }
}

}  // namespace
}  // namespace gpusim::test
