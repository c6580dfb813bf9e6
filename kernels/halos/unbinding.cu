#include <algorithm>
#include <array>

#include "kernels/backend/scan.hpp"
#include "kernels/halos/halo_members.cuh"

// The candidates of one level are unbound together, the innermost level first. What one does not
// bind falls to the candidate around it.

namespace gpusim {
namespace {

/// A round removes those whose kinetic energy is over so many times their depth. The fastest go
/// first, since they spoil the mean velocity that the others are judged by.
constexpr std::array kLimits{64.0F, 16.0F, 6.0F, 3.0F, 2.0F, 1.5F, 1.2F, 1.0F};
constexpr int kMostRounds = 24;

/// Sums in fixed point, which have no order.
struct SetSums {
  static constexpr double kUnit = 0x1p52;

  std::uint64_t count, mass;
  std::uint64_t position[3], velocity[3];

  [[nodiscard]] GPUSIM_HD Vec3 mean(const std::uint64_t* sums) const {
    const auto of = [&](int axis) {
      return static_cast<float>(static_cast<double>(static_cast<std::int64_t>(sums[axis])) /
                                static_cast<double>(mass));
    };
    return {of(0), of(1), of(2)};
  }
};

/// The candidates of one level. A member that has been removed has no mass.
struct UnbindingSets {
  SetsView sets;
  const std::uint32_t* members;  ///< The place of each item in the batch.
  const float* velocities;       ///< By that place.
  const std::uint32_t* halo_of;  ///< Likewise.
  const double* halo_fixed_mass;
  SetSums* sums;
  float* depths;
  StructureSpec spec;

  [[nodiscard]] GPUSIM_HD Vec3 velocity(std::int64_t item) const {
    const float* v = velocities + std::int64_t{3} * members[item];
    return {v[0], v[1], v[2]};
  }

  [[nodiscard]] GPUSIM_HD bool survives(std::uint32_t set) const {
    return sums[set].count >= spec.min_members;
  }

  [[nodiscard]] GPUSIM_HD float kinetic(std::int64_t item) const {
    const SetSums& own = sums[sets.set_of[item]];
    return 0.5F * squared_length(multiply_add(spec.hubble,
                                              sets.bodies[item].position - own.mean(own.position),
                                              velocity(item) - own.mean(own.velocity)));
  }

  [[nodiscard]] GPUSIM_HD float binding(std::int64_t item) const {
    return static_cast<float>(spec.gravity * halo_fixed_mass[halo_of[members[item]]]) *
           depths[item];
  }
};

struct ListCandidate {
  const std::uint32_t* owners;
  const Basins::Basin* basins;
  int level;
  int member_bits;
  std::uint32_t* counter;
  std::uint64_t* keys;
  std::uint32_t* members;

  GPUSIM_HD void operator()(std::int64_t member) const {
    if (owners[member] == Basins::kNone || basins[owners[member]].level != level) return;
    const std::uint32_t place = take_ticket(counter, 0);
    keys[place] = std::uint64_t{owners[member]} << member_bits | member;
    members[place] = static_cast<std::uint32_t>(member);
  }
};

/// After a scan, the marks before an item count the sets before its own.
struct MarkSetEnd {
  const std::uint64_t* keys;
  int member_bits;
  std::int64_t count;
  std::uint32_t* marks;

  GPUSIM_HD void operator()(std::int64_t item) const {
    marks[item] = item < count && (item + 1 == count ||
                                   keys[item] >> member_bits != keys[item + 1] >> member_bits)
                      ? 1
                      : 0;
  }
};

struct FillSet {
  const std::uint32_t* numbers;
  const std::uint32_t* members;
  const Body* of_members;
  Body* bodies;
  std::uint32_t* set_of;
  std::uint32_t* starts;

  GPUSIM_HD void operator()(std::int64_t item) const {
    bodies[item] = of_members[members[item]];
    set_of[item] = numbers[item];
    if (item == 0) starts[0] = 0;
    if (numbers[item + 1] != numbers[item])
      starts[numbers[item + 1]] = static_cast<std::uint32_t>(item + 1);
  }
};

/// A thread adds up a few items, so that a large set is not a queue at one address.
struct SumItems {
  static constexpr int kEach = 8;

  UnbindingSets all;

  GPUSIM_HD void operator()(std::int64_t index) const {
    SetSums sum{};
    const std::int64_t end =
        (index + 1) * kEach < all.sets.count ? (index + 1) * kEach : all.sets.count;
    for (std::int64_t item = index * kEach; item < end; ++item) {
      if (const Body body = all.sets.bodies[item]; body.mass > 0) {
        const double weight = SetSums::kUnit * body.mass;
        const Vec3 velocity = all.velocity(item);
        ++sum.count;
        sum.mass += llrint(weight);
        repeat<3>([&](int axis) {
          sum.position[axis] += llrint(weight * body.position[axis]);
          sum.velocity[axis] += llrint(weight * velocity[axis]);
        });
      }
      const std::uint32_t set = all.sets.set_of[item];
      if (sum.count == 0 || (item + 1 < end && all.sets.set_of[item + 1] == set)) continue;
      SetSums& total = all.sums[set];
      atomic_add(total.count, sum.count);
      atomic_add(total.mass, sum.mass);
      repeat<3>([&](int axis) {
        atomic_add(total.position[axis], sum.position[axis]);
        atomic_add(total.velocity[axis], sum.velocity[axis]);
      });
      sum = {};
    }
  }
};

/// A set's potential is found anew once it has lost a hundredth of its members.
struct JudgeStale {
  const SetSums* sums;
  std::uint32_t* counts_then;
  std::uint8_t* is_stale;

  GPUSIM_HD void operator()(std::int64_t set) const {
    const auto count = static_cast<std::uint32_t>(sums[set].count);
    is_stale[set] = counts_then[set] == 0 || counts_then[set] - count > count / 100 ? 1 : 0;
    if (is_stale[set] != 0) counts_then[set] = count;
  }
};

struct RenewDepth {
  UnbindingSets all;
  const std::uint8_t* is_stale;

  GPUSIM_HD void operator()(std::int64_t item) const {
    const std::uint32_t set = all.sets.set_of[item];
    if (is_stale[set] == 0 || !all.survives(set) || all.sets.bodies[item].mass == 0) return;
    all.depths[item] =
        all.sets.depth(static_cast<std::uint32_t>(item), all.spec.softening_radius, kRoughAngle);
  }
};

/// Returns 1 if it removes the item.
struct RemoveUnbound {
  UnbindingSets all;
  float limit;

  GPUSIM_HD std::uint64_t operator()(std::int64_t item) const {
    float& mass = all.sets.bodies[item].mass;
    if (mass == 0 ||
        (all.survives(all.sets.set_of[item]) && all.kinetic(item) < limit * all.binding(item)))
      return 0;
    mass = 0;
    return 1;
  }
};

/// Hands an item on or keeps it, and keys it by its distance from its subhalo's centre.
struct SettleItem {
  UnbindingSets all;
  const std::uint64_t* deepest;
  const Basins::Basin* basins;
  const float* densities;
  std::uint32_t* owners;
  std::uint64_t* most_bound;
  std::uint64_t sets_before;
  std::uint64_t* bindings;
  std::uint64_t* keys;
  std::uint32_t* items;

  GPUSIM_HD void operator()(std::int64_t item) const {
    const std::uint32_t set = all.sets.set_of[item], member = all.members[item];
    const Body body = all.sets.bodies[item];
    const bool is_bound = body.mass > 0 && all.survives(set);
    owners[member] =
        is_bound ? Basins::kNone : keeper(basins, basins[owners[member]].parent, densities[member]);
    if (is_bound) {
      const std::uint64_t key = ranked_key(all.kinetic(item) - all.binding(item), member);
      keep_least(most_bound[set], key);
      bindings[member] = (sets_before + set + 1) << 32U | key >> 32U;
    }
    const Vec3 centre = all.sets.bodies[static_cast<std::uint32_t>(deepest[set])].position;
    keys[item] = std::uint64_t{set} << 32U |
                 as_word(is_bound ? squared_length(body.position - centre) : INFINITY);
    items[item] = static_cast<std::uint32_t>(item);
  }
};

struct alignas(8) Shell {
  float radius, mass;
};

/// So that the one thread which goes through a subhalo reads consecutive words.
struct ListShell {
  const Body* bodies;
  const std::uint64_t* keys;
  const std::uint32_t* items;
  Shell* shells;

  GPUSIM_HD void operator()(std::int64_t place) const {
    shells[place] = {sqrtf(as_float(static_cast<Word>(keys[place]))), bodies[items[place]].mass};
  }
};

/// With GADGET-4's definitions. The items are sorted by their distance.
struct DescribeSubhalo {
  UnbindingSets all;
  const std::uint64_t* deepest;
  const std::uint64_t* most_bound;
  const Row* rows;
  const Shell* shells;
  SubhaloMoments* subhalos;

  GPUSIM_HD void operator()(std::int64_t set) const {
    SubhaloMoments subhalo;
    if (all.survives(static_cast<std::uint32_t>(set))) {
      const SetSums& sums = all.sums[set];
      const std::uint32_t start = all.sets.starts[set];
      subhalo.halo = all.halo_of[all.members[start]];
      subhalo.length = static_cast<std::uint32_t>(sums.count);
      subhalo.most_bound = rows[static_cast<std::uint32_t>(most_bound[set])];
      subhalo.position = all.sets.bodies[static_cast<std::uint32_t>(deepest[set])].position;
      subhalo.velocity = sums.mean(sums.velocity);
      const double whole = static_cast<double>(sums.mass) / SetSums::kUnit,
                   fixed_mass = all.halo_fixed_mass[subhalo.halo];
      subhalo.fixed_mass = whole * fixed_mass;
      double inside = 0;
      float before = 0;
      for (std::uint32_t n = 0; n < subhalo.length; ++n) {
        const auto [radius, mass] = shells[start + n];
        if (inside < 0.5 * whole * (1 + 1e-9)) subhalo.half_mass_radius = (before + radius) / 2;
        inside += mass;
        before = radius;
        if (n < 6 || radius == 0 ||
            inside * fixed_mass * subhalo.peak_radius < subhalo.peak_fixed_mass * radius)
          continue;
        subhalo.peak_fixed_mass = inside * fixed_mass;
        subhalo.peak_radius = radius;
      }
    }
    subhalos[set] = subhalo;
  }
};

void sum_sets(Device& device, const UnbindingSets& all) {
  device.clear(all.sums, all.sets.sets * sizeof(SetSums));
  for_each(device, (all.sets.count + SumItems::kEach - 1) / SumItems::kEach, SumItems{all});
}

/// Leaves the tree built, the sums current, and the depths as good as kRoughAngle makes them.
void remove_unbound(Device& device, const MemberSets& sets, const UnbindingSets& all) {
  const Buffer<std::uint32_t> counts_then(device, all.sets.sets);
  const Buffer<std::uint8_t> is_stale(device, all.sets.sets);
  const Buffer<std::uint64_t> total(device, 1);
  device.clear(counts_then.data(), counts_then.bytes());
  bool has_changed = true;
  for (std::size_t round = 0;; ++round) {
    if (has_changed) {
      sum_sets(device, all);
      sets.build();
    }
    if (round == kMostRounds || (round >= kLimits.size() && !has_changed))
      return device.synchronize();
    for_each(device, all.sets.sets, JudgeStale{all.sums, counts_then.data(), is_stale.data()});
    for_each(device, all.sets.count, RenewDepth{all, is_stale.data()});
    const RemoveUnbound remove{all, kLimits[std::min(round, kLimits.size() - 1)]};
    has_changed = sum_each(device, all.sets.count, remove, total.data()) > 0;
  }
}

/// Of the members that `sort` lists by basin.
MemberSets make_sets(Device& device, const HaloBatch& batch, const KeySort& sort,
                     std::int64_t count, int member_bits) {
  const Buffer<std::uint32_t> numbers(device, count + 1);
  for_each(device, count + 1, MarkSetEnd{sort.keys(), member_bits, count, numbers.data()});
  const Scan scan(device, count + 1);
  scan(numbers.data(), count + 1);
  MemberSets sets(device, count, download(device, numbers.data() + count, 1)[0]);
  for_each(device, count,
           FillSet{numbers.data(), sort.values(), batch.sets.bodies.data(), sets.bodies.data(),
                   sets.set_of.data(), sets.starts.data()});
  device.synchronize();
  return sets;
}

}  // namespace

BoundSets unbind(Device& device, const HaloBatch& batch, const Basins& basins,
                 const StructureSpec& spec) {
  const std::int64_t in_batch = batch.rows.size();
  const auto bits = [](std::int64_t count) {
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
  };
  KeySort sort(device, in_batch);
  const Buffer<std::uint32_t> counter(device, 1), members(device, in_batch);
  const Buffer<float> depths(device, in_batch);
  BoundSets found{.subhalos = {}, .bindings = {device, in_batch}};
  device.clear(found.bindings.data(), found.bindings.bytes());
  for (int level = 0; level < basins.levels; ++level) {
    device.clear(counter.data(), counter.bytes());
    for_each(device, in_batch,
             ListCandidate{basins.owners.data(), basins.basins.data(), level, bits(in_batch),
                           counter.data(), sort.keys(), sort.values()});
    const std::int64_t count = download(device, counter.data(), 1)[0];
    if (count == 0) continue;
    sort(count, bits(in_batch) + bits(basins.basins.size()));
    device.copy(members.data(), sort.values(), count * sizeof(std::uint32_t));
    const MemberSets sets = make_sets(device, batch, sort, count, bits(in_batch));
    const Buffer<SetSums> sums(device, sets.view().sets);
    const UnbindingSets all{sets.view(),
                            members.data(),
                            batch.velocities.data(),
                            batch.sets.set_of.data(),
                            batch.fixed_mass.data(),
                            sums.data(),
                            depths.data(),
                            spec};
    remove_unbound(device, sets, all);

    const Buffer<std::uint64_t> deepest =
        find_deepest(device, all.sets, spec.softening_radius, depths.data(), true);
    const Buffer<std::uint64_t> most_bound(device, std::vector(sums.size(), ~std::uint64_t{0}));
    const Buffer<SubhaloMoments> subhalos(device, sums.size());
    for_each(device, count,
             SettleItem{all, deepest.data(), basins.basins.data(), basins.densities.data(),
                        basins.owners.data(), most_bound.data(), found.sets, found.bindings.data(),
                        sort.keys(), sort.values()});
    found.sets += sums.size();
    sort(count, 32 + bits(sums.size()));
    auto* shells = reinterpret_cast<Shell*>(sort.arrays().spare_keys);
    for_each(device, count, ListShell{all.sets.bodies, sort.keys(), sort.values(), shells});
    for_each(device, sums.size(),
             DescribeSubhalo{all, deepest.data(), most_bound.data(), batch.rows.data(), shells,
                             subhalos.data()});
    std::ranges::copy_if(download(device, subhalos.data(), subhalos.size()),
                         std::back_inserter(found.subhalos),
                         [](const SubhaloMoments& each) { return each.length > 0; });
  }
  return found;
}

}  // namespace gpusim
