#include "sim/halos/halo_merge.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "sim/system/io_ranks.hpp"

namespace gpusim {
namespace {

struct Halo {
  int rank;
  std::int64_t length;
  double mass;
  std::array<double, 3> position, velocity;
  std::int64_t number;  ///< On its rank.
  HaloSpheres spheres;
};

template <class T>
std::vector<std::vector<T>> to_first_rank(const Ranks& ranks, std::vector<T> values) {
  std::vector<std::vector<T>> lists(ranks.count);
  lists[0] = std::move(values);
  return ranks.deliver(std::move(lists));
}

/// The first rank asks the others for the ids of its next few halos, and deals them into its order.
class MemberStream {
 public:
  MemberStream(const Ranks& ranks, std::vector<Halo> merged, std::vector<std::uint64_t> own_ids)
      : ranks_(ranks), halos_(std::move(merged)), ids_(std::move(own_ids)) {}

  std::optional<std::vector<std::uint64_t>> operator()() {
    const std::size_t first_halo = next_halo_;
    Counts wanted(ranks_.count);
    for (std::int64_t all = 0; next_halo_ < halos_.size() && all < kPieceRows; ++next_halo_) {
      wanted[halos_[next_halo_].rank] += halos_[next_halo_].length;
      all += halos_[next_halo_].length;
    }
    if (!ranks_.any(next_halo_ > first_halo)) return std::nullopt;

    const auto from = ids_.begin() + next_id_;
    next_id_ += ranks_.swap_counts(wanted)[0];
    const auto lists = to_first_rank<std::uint64_t>(ranks_, {from, ids_.begin() + next_id_});
    std::vector<std::uint64_t> ids;
    Counts taken(ranks_.count);
    for (const Halo& halo : std::span(halos_).subspan(first_halo, next_halo_ - first_halo)) {
      const auto members = lists[halo.rank].begin() + taken[halo.rank];
      ids.insert(ids.end(), members, members + halo.length);
      taken[halo.rank] += halo.length;
    }
    return ids;
  }

 private:
  Ranks ranks_;
  std::vector<Halo> halos_;
  std::vector<std::uint64_t> ids_;
  std::size_t next_halo_ = 0;
  std::int64_t next_id_ = 0;
};

/// In the order of the merged halos, and with their numbers.
std::vector<Subhalo> merge_subhalos(const Ranks& ranks, const std::vector<Halo>& halos,
                                    const std::vector<Subhalo>& own) {
  const std::vector<std::vector<Subhalo>> of_ranks = to_first_rank(ranks, own);
  std::vector<Subhalo> all;
  for (std::size_t i = 0; i < halos.size(); ++i) {
    const std::vector<Subhalo>& list = of_ranks[halos[i].rank];
    for (auto each = std::ranges::lower_bound(list, halos[i].number, {}, &Subhalo::halo);
         each != list.end() && each->halo == halos[i].number; ++each) {
      all.emplace_back(*each).halo = static_cast<std::int64_t>(i);
    }
  }
  return all;
}

}  // namespace

HaloCatalogue merge_halos(const Ranks& ranks, const HaloCatalogue& own) {
  std::vector<Halo> halos;
  for (std::size_t i = 0; i < own.lengths.size(); ++i) {
    const double* x = &own.positions[3 * i];
    const double* v = &own.velocities[3 * i];
    halos.push_back({ranks.rank,
                     own.lengths[i],
                     own.masses[i],
                     {x[0], x[1], x[2]},
                     {v[0], v[1], v[2]},
                     static_cast<std::int64_t>(i),
                     own.spheres ? (*own.spheres)[i] : HaloSpheres{}});
  }
  for (const std::vector<Halo>& list : to_first_rank(ranks, std::exchange(halos, {}))) {
    halos.insert(halos.end(), list.begin(), list.end());
  }
  std::stable_sort(halos.begin(), halos.end(),
                   [](const Halo& a, const Halo& b) { return a.length > b.length; });

  HaloCatalogue all;
  all.time = own.time;
  all.linking_length = own.linking_length;
  all.min_members = own.min_members;
  if (own.spheres) all.spheres.emplace();
  if (own.subhalos) all.subhalos = merge_subhalos(ranks, halos, *own.subhalos);
  for (const Halo& halo : halos) {
    if (all.spheres) all.spheres->push_back(halo.spheres);
    all.lengths.push_back(halo.length);
    all.masses.push_back(halo.mass);
    all.positions.insert(all.positions.end(), halo.position.begin(), halo.position.end());
    all.velocities.insert(all.velocities.end(), halo.velocity.begin(), halo.velocity.end());
  }
  if (own.next_bound_ids) {
    std::vector<Halo> bound = halos;
    for (Halo& halo : bound) halo.length = 0;
    for (const Subhalo& subhalo : *all.subhalos) bound[subhalo.halo].length += subhalo.length;
    all.next_bound_ids = MemberStream(ranks, std::move(bound), own.next_bound_ids().value());
  }
  if (own.next_member_ids) {
    all.next_member_ids = MemberStream(ranks, std::move(halos), own.next_member_ids().value());
  }
  return all;
}

}  // namespace gpusim
