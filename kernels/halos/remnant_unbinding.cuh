#pragma once

#include "kernels/halos/nearest_bodies.hpp"
#include "kernels/halos/remnant_candidates.cuh"

// From a seed to a self-bound set. A first, generous guess takes the mass as spherical about the
// seed. That costs no walk, and no other clump can hold itself in it. The tree then corrects it.

namespace gpusim::remnant {

using Seed = RemnantFinder::Seed;

/// Its velocity is the median by mass of a body and its neighbours, which debris that passes
/// through does not change.
struct DescribeSeed {
  Candidates all;
  TreeView tree;
  Row row;
  Seed* seed;

  GPUSIM_HD void operator()(std::int64_t /*only*/) const {
    const NearestBodies<kNeighbours> near(tree, all.extended(row), row, 0);
    const auto body = [&](int i) { return i < near.count ? near.rows[i] : row; };
    float mass = 0;
    for (int i = 0; i <= near.count; ++i) mass += all.masses[body(i)];
    const auto median = [&](int axis) {
      float least = INFINITY;
      for (int i = 0; i <= near.count; ++i) {
        const float v = all.velocities[body(i)][axis];
        float up_to = 0;
        for (int j = 0; j <= near.count; ++j)
          up_to += all.velocities[body(j)][axis] <= v ? all.masses[body(j)] : 0;
        if (2 * up_to >= mass) least = lesser(least, v);
      }
      return least;
    };
    *seed = {all.position(row), {median(0), median(1), median(2)}, mass / near.cubed_radius()};
  }
};

/// A sphere about a seed, in which the seed's clump outweighs any debris, and its velocity.
struct Core {
  Triple<double> centre;
  float squared_radius;
  Triple<double> frame;
};

struct Guess {
  Core core;
  double mass;
};

/// The mass of those that a spherical potential binds, and else zero.
struct MassInWell {
  Candidates all;
  Core core;
  const float* depths;

  [[nodiscard]] GPUSIM_HD bool holds(std::int64_t row) const {
    // With the shells' own excess, it allows for a flattened clump and for the frame's error.
    constexpr double kLeeway = 1.1;
    const int shell = Profile::shell_of(all.squared_distance(row, core.centre));
    return all.kinetic(row, core.frame) < kLeeway * depths[shell];
  }
  GPUSIM_HD float operator()(std::int64_t row) const { return holds(row) ? all.masses[row] : 0; }
};

/// All that lie amid the clump are members too, since a subsystem there may be bound as a whole
/// although its bodies are fast.
struct AdmitGuess {
  MassInWell well;
  float squared_radius;

  GPUSIM_HD void operator()(std::int64_t row) const {
    const Candidates& all = well.all;
    const bool is_amid = all.squared_distance(row, well.core.centre) <= squared_radius;
    all.is_member[row] = all.is_own_host(row) && (is_amid || well.holds(row)) ? 1 : 0;
  }
};

/// Sets the members to those that may be bound to a seed.
inline Guess guess_members(const Search& search, const Seed& seed) {
  const Candidates& all = search.all;
  const Buffer<float>& depths = search.profile.depths;
  Profile profile(search, MassAbove{all, 0}, seed.position);
  MassInWell well{
      all,
      {seed.position, profile.squared_radius_denser_than(seed.density / 16), seed.velocity},
      depths.data()};
  for (int round = 0; round < 32; ++round) {
    const auto on_host = profile.depths();
    search.sums.device.copy(depths.data(), on_host.data(), depths.bytes());
    const Means core = means_within(search, well, well.core.centre, well.core.squared_radius);
    if (core.weight > 0) well.core.frame = core.velocity;
    const double before = profile.mass();
    profile = Profile(search, well, seed.position);
    if (profile.mass() >= 0.98 * before) break;
  }
  search.each(AdmitGuess{well, profile.squared_radius_holding(0.9)});
  return {well.core, profile.mass()};
}

/// Sets the members anew by the potential of the last ones. Counts the changes and the members.
struct JudgeEnergy {
  Candidates all;
  Triple<double> frame;
  double total;  ///< The last members' mass.
  bool admits;

  GPUSIM_HD std::array<std::uint64_t, 2> operator()(std::int64_t row) const {
    const bool was_member = all.is_member[row] != 0;
    const bool is_member = all.is_own_host(row) && (was_member || admits) && binds(row, was_member);
    all.is_member[row] = is_member ? 1 : 0;
    return {is_member != was_member ? 1U : 0U, is_member ? 1U : 0U};
  }

  [[nodiscard]] GPUSIM_HD bool binds(std::int64_t row, bool is_member) const {
    const double mass = all.masses[row];
    const double rest = is_member ? total - mass : total;
    if (is_member && mass > rest) return true;  // It is the others that leave it.
    // A heavy body and the rest are a two-body problem, with a reduced mass.
    const double factor = 8 * mass <= rest ? 1 : is_member ? total / rest : rest / (rest + mass);
    return factor * all.kinetic(row, frame) + all.accelerations[row].potential < 0;
  }
};

/// Removes and admits members until they are those that they bind, in the frame of their mean
/// velocity. Until the debris is gone, the frame is that of the core.
inline void unbind(const Search& search, const Core& core) {
  constexpr int kRoundsThatAdmit = 24;  // From then on the set only shrinks, so the loop ends.
  const MassOfMember members{search.all};
  Triple<double> frame = core.frame;
  Means whole = weighted_means(search, members);
  bool has_mean_frame = false, has_changed = true;
  for (int round = 0; whole.weight > 0; ++round) {
    if (has_changed) {
      build_tree(search, members);
      walk_tree(search.tree, Wanted::potentials);
    }
    const auto [changes, count] = fold_words<Fold::sum>(
        search.sums, search.count,
        JudgeEnergy{search.all, frame, whole.weight, round < kRoundsThatAdmit});
    // Fewer changes than this are within the error of the tree's potential.
    if (has_mean_frame && changes <= count / 10000) return;
    has_changed = changes > 0;
    has_mean_frame = has_mean_frame || changes <= count / 20;
    whole = weighted_means(search, members);
    const Means inner =
        has_mean_frame ? whole : means_within(search, members, core.centre, core.squared_radius);
    frame = inner.weight > 0 ? inner.velocity : whole.velocity;
  }
}

}  // namespace gpusim::remnant
