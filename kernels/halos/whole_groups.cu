#include <bit>

#include "kernels/halos/whole_groups.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/dispatch.cuh"
#include "kernels/ranks/neighbours.hpp"
#include "layouts/mappings/float4.hpp"
#include "layouts/mappings/soa.hpp"

// A rank links its own particles, by row, and after them the copies of its neighbours'.

namespace gpusim {
namespace {

constexpr std::uint32_t kNowhere = ~std::uint32_t{0};

struct PlaceBody {
  AnyView particles;
  Body* bodies;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    bodies[particles[Field::row][slot]] = {particles.position(slot), 0};
  }
};

struct MarkRow {
  SlotLinks links;
  std::uint32_t* links_of_row;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    links_of_row[links.rows[slot]] = links(slot) ? 1 : 0;
  }
};

/// Returns 1 for a body that links.
struct SetAsideBody {
  const std::uint32_t* links;
  std::uint64_t unlinked_key;
  std::uint64_t* keys;

  GPUSIM_HD std::uint64_t operator()(std::int64_t body) const {
    if (links[body] == 0) keys[body] = unlinked_key;
    return links[body];
  }
};

/// A group that holds a copy may go on in another slab, and so may be of any size.
struct NoteRoot {
  UnionFind sets;
  const std::uint32_t* bodies;
  std::int64_t own_count;
  std::int64_t linking_count;  ///< Each later place is the root of an empty group.
  std::uint32_t* root_of_body;
  std::uint32_t* sizes;
  std::uint32_t* copies;

  GPUSIM_HD void operator()(std::int64_t place) const {
    if (place >= linking_count) {
      root_of_body[bodies[place]] = static_cast<std::uint32_t>(place);
      return;
    }
    const std::uint32_t root = sets.root(static_cast<std::uint32_t>(place));
    root_of_body[bodies[place]] = root;
    atomic_add(bodies[place] < own_count ? sizes[root] : copies[root], 1);
  }
};

struct ChooseGroup {
  const std::uint32_t* sizes;
  const std::uint32_t* copies;
  std::int64_t min_members;
  std::uint32_t own_rank;
  std::uint32_t* rank_of_root;

  GPUSIM_HD void operator()(std::int64_t root) const {
    rank_of_root[root] = copies[root] > 0 || sizes[root] >= min_members ? own_rank : kNowhere;
  }
};

struct Groups {
  Buffer<std::uint32_t> root_of_body;
  Buffer<std::uint32_t> rank_of_root;  ///< Where the group goes.
};

struct RankOfBody {
  const std::uint32_t* root_of_body;
  const std::uint32_t* rank_of_root;
  std::uint32_t* ranks;

  GPUSIM_HD void operator()(std::int64_t body) const {
    ranks[body] = rank_of_root[root_of_body[body]];
  }
};

/// Returns 1 if it lowered a group's rank. Of two at once the higher may win, until the next round.
struct FollowCopy {
  const std::uint32_t* root_of_copy;
  const std::uint32_t* rank_of_copy;
  const std::uint32_t* rank_before;
  std::uint32_t* rank_of_root;

  GPUSIM_HD std::uint64_t operator()(std::int64_t copy) const {
    if (rank_of_copy[copy] >= rank_before[copy]) return 0;
    atomic_hand_over(rank_of_root[root_of_copy[copy]], rank_of_copy[copy]);
    return 1;
  }
};

struct ToGroupsRank {
  FieldView rows;
  const std::uint32_t* rank_of_row;

  template <class Visit>
  GPUSIM_HD void operator()(std::int64_t slot, Visit visit) const {
    if (const std::uint32_t rank = rank_of_row[rows[slot]]; rank != kNowhere) visit(rank);
  }
};

template <int Order>
struct PackMember {
  AnyView particles;
  GlobalIndices global_indices;
  ReadoutSource source;
  const std::uint32_t* slots;
  PackedParticle* members;

  GPUSIM_HD void operator()(std::int64_t i) const {
    PackedParticle member = PackedParticle::of(particles, slots[i], global_indices);
    const Vec3 velocity = source.velocity<Order>(particles, slots[i]);
    repeat<3>([&](int axis) {
      member.fields[static_cast<int>(velocity_field(axis))] = as_word(velocity[axis]);
    });
    members[i] = member;
  }
};

struct KeyByGlobalIndex {
  const PackedParticle* members;
  std::uint64_t* keys;
  std::uint32_t* values;

  GPUSIM_HD void operator()(std::int64_t i) const {
    keys[i] = members[i].global_index();
    values[i] = static_cast<std::uint32_t>(i);
  }
};

struct SettleMember {
  const PackedParticle* members;
  const std::uint32_t* order;
  AnyView particles;
  GlobalIndices global_indices;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    members[order[slot]].unpack(particles, slot, static_cast<Row>(slot), global_indices);
  }
};

Groups link_with_copies(const ParticleStore& particles, Neighbours& neighbours,
                        const GroupSpec& spec, int rank) {
  Device& device = particles.device();
  const std::int64_t own = particles.count();
  const std::int64_t count = own + neighbours.plan(particles);
  require_sortable(count);
  const Buffer<Body> bodies(device, count);
  for_each(device, own, PlaceBody{particles.view(), bodies.data()});
  neighbours.fetch_bodies(particles, bodies.data() + own);
  const bool is_filtered = !spec.filter.takes_all();
  const Buffer<std::uint32_t> links(device, is_filtered ? count : 0);
  if (is_filtered) {
    const AnyView slots = particles.view();
    for_each(
        device, own,
        MarkRow{{spec.filter, slots[Field::row], particles.global_indices(), {slots, spec.masses}},
                links.data()});
    neighbours.fetch(particles, links.data(), links.data() + own);
  }
  if (count == 0) return {};

  const AnyView view(Float4Layout::mapping, {{reinterpret_cast<Word*>(bodies.data())}});
  const LinkGrid grid(spec.box, spec.linking_length);
  KeySort sort(device, count + 1);
  write_cell_keys(device, view, count, grid, sort.keys(), sort.values());
  const auto linking = static_cast<std::uint32_t>(
      is_filtered
          ? sum_each(device, count, SetAsideBody{links.data(), grid.unlinked_key(), sort.keys()})
          : count);
  sort(count, grid.key_bits());
  const SortArrays& lists = sort.arrays();
  const UnionFind sets{lists.spare_values};
  auto* words = reinterpret_cast<std::uint32_t*>(lists.spare_keys);
  if (linking > 0) link_cells(device, view, grid, {lists.keys, lists.values, linking}, words, sets);

  Groups groups{{device, count}, {device, count}};
  device.clear(words, 2 * count * sizeof(std::uint32_t));
  for_each(
      device, count,
      NoteRoot{sets, lists.values, own, linking, groups.root_of_body.data(), words, words + count});
  for_each(device, count,
           ChooseGroup{words, words + count, spec.min_members, static_cast<std::uint32_t>(rank),
                       groups.rank_of_root.data()});
  return groups;
}

/// The rank that each row goes to. A group's parts pass on the lowest that they know of, from slab
/// to slab, until all agree.
Buffer<std::uint32_t> choose_ranks(const Problem& whole, const GroupSpec& spec,
                                   const ParticleStore& particles) {
  Device& device = particles.device();
  const std::int64_t own = particles.count();
  Neighbours neighbours(device, own_part(whole, own), spec.linking_length);
  const Groups groups = link_with_copies(particles, neighbours, spec, whole.ranks.rank);
  const std::uint32_t* roots = groups.root_of_body.data();
  Buffer<std::uint32_t> ranks(device, groups.root_of_body.size());
  const Buffer<std::uint32_t> of_copies(device, ranks.size() - own);
  for (bool has_changed = true; has_changed;) {
    for_each(device, ranks.size(), RankOfBody{roots, groups.rank_of_root.data(), ranks.data()});
    neighbours.fetch(particles, ranks.data(), of_copies.data());
    has_changed =
        whole.ranks.any(sum_each(device, of_copies.size(),
                                 FollowCopy{roots + own, of_copies.data(), ranks.data() + own,
                                            groups.rank_of_root.data()}) > 0);
  }
  return ranks;
}

}  // namespace

ParticleStore gather_whole_groups(const Problem& whole, const GroupSpec& spec,
                                  const ReadoutSource& source) {
  const ParticleStore& particles = *source.particles;
  Device& device = particles.device();
  const Buffer<std::uint32_t> ranks = choose_ranks(whole, spec, particles);

  Dispatcher dispatcher(device, whole.ranks);
  ExchangeBuffer exchange_buffer(device, whole.ranks, "exchange_halos");
  const ToGroupsRank route{particles.view()[Field::row], ranks.data()};
  const Counts sent = dispatcher.count(particles.count(), route);
  const Counts received = whole.ranks.swap_counts(sent);
  const std::uint32_t* slots = dispatcher.list(particles.count(), route, sent);
  const std::int64_t out = Ranks::starts_of(sent).back();
  with_order(source.forces.order, [&](auto order) {
    for_each(device, out,
             PackMember<order()>{particles.view(), particles.global_indices(), source, slots,
                                 exchange_buffer.outbox<PackedParticle>(out)});
  });
  const PackedParticle* members = exchange_buffer.send<PackedParticle>(sent, received);
  exchange_buffer.drop_outbox();

  const std::int64_t count = Ranks::starts_of(received).back();
  require_sortable(count);
  KeySort sort(device, count);
  for_each(device, count, KeyByGlobalIndex{members, sort.keys(), sort.values()});
  sort(count, whole.global_index_bits);
  ParticleStore groups(device, SoaLayout::mapping, count,
                       {.with_mass = whole.has_mass_array(), .with_global_indices = true});
  for_each(device, count,
           SettleMember{members, sort.values(), groups.view(), groups.global_indices()});
  return groups;
}

}  // namespace gpusim
