#pragma once

#include "kernels/halos/nearest_bodies.hpp"
#include "kernels/halos/remnant_candidates.cuh"

// What each candidate's neighbours say: its density, and whether it is in a binary. The functors
// that search the tree go by place, so that neighbouring threads visit the same nodes.

namespace gpusim::remnant {

/// Whether a body is bound to its nearest neighbour, and the next is at least twice as far.
template <int kMost>
GPUSIM_HD bool has_partner(const Candidates& all, const Softening& softening, Row row,
                           const NearestBodies<kMost>& near) {
  if (near.count == 0 || (near.count > 1 && near.squares[1] < 4 * near.squares[0])) return false;
  const Row other = near.rows[0];
  if (all.masses[row] == 0 || all.masses[other] == 0) return false;
  Acceleration pair{};
  add_softened<Range::whole, true>(
      pair, all.extended(other) - all.extended(row), all.masses[row] + all.masses[other], softening,
      greater(softening.softening_radius(row), softening.softening_radius(other)));
  return all.kinetic(row, in_doubles(all.velocities[other])) + pair.potential < 0;
}

/// Among the bodies that have a mass in the tree. It leaves out the heaviest neighbour, so that no
/// single body makes a peak. Those that may be in a binary become the members.
struct FindDensity {
  Candidates all;
  TreeView tree;
  Softening softening;

  GPUSIM_HD void operator()(std::int64_t place) const {
    const Row row = tree.row(place);
    all.densities[row] = 0;
    all.is_member[row] = 0;
    if (tree.bodies[place].mass == 0) return;
    const NearestBodies<kNeighbours> near(tree, all.extended(row), row, place);
    float mass = 0, heaviest = 0;
    for (int i = 0; i < near.count; ++i) {
      mass += lesser(heaviest, all.masses[near.rows[i]]);
      heaviest = greater(heaviest, all.masses[near.rows[i]]);
    }
    all.densities[row] = mass / near.cubed_radius();
    all.is_member[row] = has_partner(all, softening, row, near) ? 1 : 0;
  }
};

/// Here even a massless body counts as a neighbour: to a moon, its planet is no part of a binary.
struct OneForEachHost {
  Candidates all;

  GPUSIM_HD float operator()(std::int64_t row) const { return all.is_own_host(row) ? 1 : 0; }
};

/// Where a member and another body are each other's partners, the heavier becomes the host.
struct MatchPartners {
  Candidates all;
  TreeView tree;
  Softening softening;

  GPUSIM_HD void operator()(std::int64_t place) const {
    const Row row = tree.row(place);
    if (all.is_member[row] == 0) return;
    const NearestBodies<2> near(tree, all.extended(row), row, place);
    const Row other = near.rows[0];
    if (!has_partner(all, softening, row, near)) return;
    if (all.is_member[other] != 0 && other < row) return;  // That one's thread does it.
    const NearestBodies<2> near_other(tree, all.extended(other), other, place);
    if (near_other.rows[0] != row || !has_partner(all, softening, other, near_other)) return;
    const bool is_host = all.masses[row] >= all.masses[other];
    all.hosts[is_host ? other : row] = is_host ? row : other;
  }
};

/// Moves the host of each new binary to its centre of mass, and makes it a member.
struct JoinHost {
  Candidates all;

  GPUSIM_HD void operator()(std::int64_t row) const {
    if (all.is_own_host(row) || all.masses[row] == 0) return;
    const Row host = all.hosts[row];
    const double share = all.masses[row] / (double{all.masses[row]} + all.masses[host]);
    const auto mean = [share](const Triple<double>& a, const Triple<double>& b) {
      return split_each(
          {a.x + share * (b.x - a.x), a.y + share * (b.y - a.y), a.z + share * (b.z - a.z)},
          [](double x) { return split_coordinate(x); });
    };
    const Extended<Vec3> centre = mean(all.position(host), all.position(row));
    all.bodies[host].position = centre.rounded;
    if (all.remainders != nullptr) all.remainders[host] = centre.remainder;
    all.velocities[host] =
        mean(in_doubles(all.velocities[host]), in_doubles(all.velocities[row])).rounded;
    all.masses[host] += all.masses[row];
    all.masses[row] = 0;
    all.is_member[host] = 1;
  }
};

struct IsMember {
  Candidates all;

  GPUSIM_HD float operator()(std::int64_t row) const { return all.is_member[row]; }
};

/// Of the members alone, each among the others. `whole` is of them all.
inline void find_densities(const Search& search, const Means& whole) {
  // Tracers would crowd out the neighbours that have the mass.
  build_tree(search,
             HeavyMember{search.all, static_cast<float>(1e-3 * whole.weight / whole.count)});
  search.each(
      FindDensity{search.all, search.tree.view(), search.tree.bodies().problem().softening});
}

/// Finds the densities, and makes one body of each binary, and of each hierarchy of up to three
/// levels. `whole` is of all the candidates, which must be the members.
inline void survey_neighbours(const Search& search, const Means& whole) {
  const Candidates& all = search.all;
  const Softening& softening = search.tree.bodies().problem().softening;
  find_densities(search, whole);
  for (int level = 0; level < 3 && highest(search, IsMember{all}); ++level) {
    build_tree(search, OneForEachHost{all});
    search.each(MatchPartners{all, search.tree.view(), softening});
    search.sums.device.clear(all.is_member, search.count);
    search.each(JoinHost{all});
  }
}

}  // namespace gpusim::remnant
