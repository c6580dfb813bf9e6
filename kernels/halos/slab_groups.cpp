#include "kernels/halos/slab_groups.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>

#include "kernels/halos/union_find.hpp"

namespace gpusim {
namespace {

/// A slab's group, among those of all slabs.
struct GroupPart {
  std::span<const Row> members;
  std::uint64_t first_cell;  ///< Only its order counts.
  std::uint32_t group;
};

/// Those that have members, by group.
std::vector<GroupPart> join_parts(const std::vector<SlabGroups>& slabs) {
  std::vector<std::uint32_t> firsts{0};
  for (const SlabGroups& slab : slabs) firsts.push_back(firsts.back() + slab.roots.size());
  std::vector<std::uint32_t> parents(firsts.back());
  std::iota(parents.begin(), parents.end(), 0);
  const UnionFind groups{parents.data()};
  for (std::size_t slab = 0; slab < slabs.size(); ++slab) {
    const std::size_t next = (slab + 1) % slabs.size();
    for (std::size_t i = 0; i < slabs[slab].of_ghosts.size(); ++i) {
      groups.join(firsts[slab] + slabs[slab].of_ghosts[i],
                  firsts[next] + slabs[next].of_first_band[i]);
    }
  }

  std::vector<GroupPart> parts;
  for (std::size_t number = 0; number < slabs.size(); ++number) {
    const SlabGroups& slab = slabs[number];
    for (std::uint32_t i = 0; i < slab.roots.size(); ++i) {
      if (slab.starts[i] == slab.starts[i + 1]) continue;
      parts.push_back(
          {std::span(slab.members).subspan(slab.starts[i], slab.starts[i + 1] - slab.starts[i]),
           std::uint64_t{number} << 32U | slab.roots[i], groups.root(firsts[number] + i)});
    }
  }
  std::ranges::stable_sort(parts, {}, &GroupPart::group);
  return parts;
}

struct JoinedGroup {
  std::span<const GroupPart> parts;
  std::int64_t length = 0;
  std::uint64_t first_cell = ~std::uint64_t{0};
};

std::vector<JoinedGroup> list_halos(const std::vector<GroupPart>& parts, std::int64_t min_members) {
  std::vector<JoinedGroup> halos;
  for (auto first = parts.begin(), end = first; first != parts.end(); first = end) {
    JoinedGroup group;
    for (; end != parts.end() && end->group == first->group; ++end) {
      group.length += std::ssize(end->members);
      group.first_cell = std::min(group.first_cell, end->first_cell);
    }
    group.parts = {first, end};
    if (group.length >= min_members) halos.push_back(group);
  }
  std::ranges::sort(
      halos, {}, [](const JoinedGroup& halo) { return std::tuple(-halo.length, halo.first_cell); });
  return halos;
}

}  // namespace

SlabGroups join_slabs(const std::vector<SlabGroups>& slabs, std::int64_t min_members) {
  const std::vector<GroupPart> parts = join_parts(slabs);
  const std::vector<JoinedGroup> halos = list_halos(parts, min_members);
  SlabGroups whole;
  for (const JoinedGroup& halo : halos) whole.starts.push_back(whole.starts.back() + halo.length);
  whole.members.resize(whole.starts.back());
#pragma omp parallel for schedule(dynamic, 16)
  for (std::size_t i = 0; i < halos.size(); ++i) {
    const auto first = whole.members.begin() + whole.starts[i];
    auto end = first;
    for (const GroupPart& part : halos[i].parts) end = std::ranges::copy(part.members, end).out;
    if (halos[i].parts.size() > 1) std::stable_sort(first, end);
  }
  return whole;
}

}  // namespace gpusim
