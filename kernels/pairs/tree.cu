#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/moments.hpp"
#include "kernels/pairs/tree_cuts.cuh"

namespace gpusim {
namespace {

/// Leaves hold 5.5 bodies on average. Bodies that would need more leaves, or more groups, than this
/// are cut evenly. The constant is for the cuts that a group never spans.
std::int64_t most_leaves(const Problem& problem, std::int64_t count) {
  const bool is_lean = problem.method == Method::tree;
  return (is_lean ? count * 2 / 9 : count * 5 / (2 * kLeafSize)) + 64;
}

std::int64_t most_cuts(const Problem& problem, std::int64_t count) {
  return std::min(count, most_leaves(problem, count) + (1 << kQuarterBits)) + 1;
}

/// A GPU needs a few thousand groups to keep busy.
int group_size(const Bodies& bodies) {
  if (bodies.device().kind() == DeviceKind::cpu) return kGroupSize;
  return bodies.count() < 25'000 ? 16 : bodies.count() < 120'000 ? 32 : kGroupSize;
}

/// The low bits of a periodic key that need no sorting, since they part bodies that are within an
/// eighth of a softening radius. They are whole passes of a radix sort.
int idle_key_bits(const Problem& problem) {
  if (!problem.is_periodic()) return 0;
  const Softening& softening = problem.softening;
  const float radius = *std::min_element(softening.radii, softening.radii + softening.ranges);
  const int needed = 3 * (std::ilogb(problem.mesh.box / std::min(radius, problem.cutoff / 8)) + 4);
  return std::max(3 * kAxisBits - (needed + 7) / 8 * 8, 0);
}

struct FetchBody {
  BodyReader bodies;
  Region region;
  ActiveSet active;
  bool walks_copies;  ///< Where every body is a copy, as none is a particle's own slot.
  float hollow;
  Row* rows;
  BodyArray sorted;

  GPUSIM_HD void operator()(std::int64_t place) const {
    const Row index = rows[place];
    const Body body{bodies.position(index), bodies.mass(index)};
    const bool is_member =
        index < bodies.slots ? active.has(index) && region.has_target(body.position) : walks_copies;
    rows[place] = bodies.row(index) | (is_member ? 0 : kSourceOnly);
    sorted.store(place,
                 {body.position, largest_coordinate(body.position) < hollow ? 0 : body.mass});
  }
};

/// It comes before FetchBody, which replaces the indices.
struct FetchRemainder {
  BodyReader bodies;
  const Row* indices;
  Vec3* sorted;

  [[nodiscard]] GPUSIM_HD Vec3 load(std::int64_t place) const {
    return bodies.remainder(indices[place]);
  }
  GPUSIM_HD void use(std::int64_t place, const Vec3& remainder) const { sorted[place] = remainder; }
};

/// Climbs from a leaf, as in Apetrei (2014). A range of leaves joins the neighbour with which it
/// shares more bits. The first of two siblings to arrive stops, and the second makes the parent.
template <bool kExtended>
struct BuildNodes {
  TreeView tree;
  const std::uint8_t* kinships;
  const std::uint32_t* leaves;
  std::uint32_t last_leaf;
  Softening softening;
  std::uint32_t* meetings;  ///< Between each leaf and the next: 1 + the far end of the first there.
  Vec3* remainders;
  bool is_periodic;

  GPUSIM_HD void operator()(std::int64_t leaf) const {
    auto left = static_cast<std::uint32_t>(leaf);
    std::uint32_t right = left;
    std::uint32_t first = leaves[leaf];
    std::uint32_t count = leaves[leaf + 1] - first;
    Moments sum = leaf_moments(first, first + count);
    while (left > 0 || right < last_leaf) {
      const bool is_left = left == 0 || (right < last_leaf && kinships[right] > kinships[left - 1]);
      const std::uint32_t gap = is_left ? right : left - 1;
      const std::uint32_t node = 2 * (gap + 1) + (is_left ? 0 : 1);
      store(node, sum, first, count);
      const std::uint32_t met = atomic_hand_over(meetings[gap], 1 + (is_left ? left : right));
      if (met == 0) return;
      (is_left ? right : left) = met - 1;
      const TreeNode other = tree.node_array[node ^ 1U];
      const Moments sibling{other.centre, tree.node_array.detail(node ^ 1U), other.radius,
                            kExtended ? remainders[node ^ 1U] : Vec3{}};
      // Copies stay in registers; a choice between references would put both in local memory.
      Moments lower = sum, upper = sibling;
      if (!is_left) {
        lower = sibling;
        upper = sum;
      }
      sum = rounded(join<kExtended>(lower, upper));
      first = 2 * (gap + 1);
      count = 0;
    }
    store(0, sum, first, count);
    store(1, {}, 0, 0);
  }

  /// With a remainder of less than an ulp again.
  [[nodiscard]] GPUSIM_HD Moments rounded(Moments sum) const {
    if constexpr (kExtended) {
      const Extended<Vec3> centre = split_each(in_doubles(sum.extended_centre()), [&](double x) {
        return is_periodic ? split_on_grid(x) : split_coordinate(x);
      });
      sum.centre.position = centre.rounded;
      sum.remainder = centre.remainder;
    }
    return sum;
  }

  [[nodiscard]] GPUSIM_HD Vec3 remainder(std::uint32_t place) const {
    return kExtended ? tree.remainders[place] : Vec3{};
  }

  [[nodiscard]] GPUSIM_HD Moments leaf_moments(std::uint32_t first, std::uint32_t end) const {
    Moments sum{};
    for (std::uint32_t place = first; place < end; ++place) {
      const float softening_radius =
          softening.softening_radius(softening.is_mixed() ? tree.row(place) : 0);
      sum = join<kExtended>(
          sum,
          {tree.body_array[place], {{}, softening_radius, softening_radius}, 0, remainder(place)});
    }
    float farthest = 0;
    for (std::uint32_t place = first; place < end; ++place) {
      const Body body = tree.body_array[place];
      const Vec3 d = kExtended
                         ? Extended<Vec3>{body.position, remainder(place)} - sum.extended_centre()
                         : body.position - sum.centre.position;
      if (body.mass > 0) farthest = greater(farthest, squared_length(d));
    }
    sum.radius = sqrtf(farthest);
    return rounded(sum);
  }

  GPUSIM_HD void store(std::uint32_t index, const Moments& sum, std::uint32_t first,
                       std::uint32_t count) const {
    // A node acts with the largest of its Plummer lengths, which is an error too.
    const float most = sum.detail.largest_radius;
    const float mixing =
        softening.is_plummer && sum.detail.least_radius < most ? 2 * most * most : 0;
    const float error = fmaf(mixing, sum.centre.mass, sum.detail.quadrupole.trace());
    tree.node_array.store(index, {sum.centre, sum.radius, error, first, count}, sum.detail);
    if constexpr (kExtended) remainders[index] = sum.remainder;
  }
};

}  // namespace

Tree::Tree(const Bodies& bodies, std::int64_t capacity)
    : bodies_(&bodies),
      sort_(bodies.device(), capacity),
      scan_(bodies.device(), capacity + 1),
      sorted_(bodies.device(), capacity),
      rows_(bodies.device(), capacity),
      leaves_(bodies.device(), most_cuts(bodies.problem(), capacity)),
      groups_(bodies.device(), leaves_.size()),
      nodes_(bodies.device(), 4 * most_leaves(bodies.problem(), capacity)),
      meetings_(bodies.device(), leaves_.size()),
      kinships_(bodies.device(), leaves_.size()),
      remainders_(bodies.device(), remainder_count(bodies.problem(), capacity)),
      node_remainders_(bodies.device(), remainder_count(bodies.problem(), nodes_.size() / 2)),
      counts_(bodies.device(), tree_cuts::kCounts) {}

NodeDetail* Tree::details() const {
  static_assert(sizeof(NodeDetail) == sizeof(TreeNode));
  return reinterpret_cast<NodeDetail*>(nodes_.data() + nodes_.size() / 2);
}

void Tree::sort(const Region& region, const ActiveSet& active) {
  region_ = region;
  active_ = active;
  leaf_count_ = group_count_ = 0;
  const SortArrays sorted = sort_by_keys();
  if (count_ == 0) return;
  Device& device = bodies_->device();
  for_each(device, count_,
           tree_cuts::BreakTies{bodies_->reader(), bodies_->global_indices(), sorted.keys,
                                sorted.values, count_, rows_.data()});
  cut(sorted.keys, false);
  for_each(device, leaf_count_ - 1,
           tree_cuts::FindKinship{sorted.keys, leaves_.data(), kinships_.data()});
}

SortArrays Tree::sort_by_keys() {
  Device& device = bodies_->device();
  const Problem& problem = bodies_->problem();
  const float box = problem.is_periodic() ? problem.mesh.box : 0;
  // These take 24 bytes a body, and the nodes have at least 28.
  auto* keys = reinterpret_cast<std::uint64_t*>(nodes_.data());
  auto* indices = reinterpret_cast<std::uint32_t*>(keys + 2 * capacity());
  SortArrays arrays{keys, indices, keys + capacity(), indices + capacity()};
  const int idle_bits = idle_key_bits(problem);
  const bool takes_all = region_.is_everywhere();
  if (!takes_all) device.clear(counts_.data(), counts_.bytes());
  for_each(device, problem.count,
           tree_cuts::MakeKey{bodies_->reader(), region_, box, idle_bits, keys, indices,
                              counts_.data()});
  count_ = takes_all ? problem.count : download(device, counts_.data(), 1)[tree_cuts::kBodies];
  sort_(arrays, count_, idle_bits, box > 0 ? 3 * kAxisBits : 64);
  return arrays;
}

void Tree::cut(const std::uint64_t* keys, bool evenly) {
  using namespace tree_cuts;
  Device& device = bodies_->device();
  // The sorted bodies are fetched later, so their array is free.
  auto* leaves_before = reinterpret_cast<std::uint32_t*>(sorted_.data());
  std::uint32_t* groups_before = leaves_before + count_ + 1;
  for_each(device, count_ + 1,
           MarkCuts{keys, count_, group_size(*bodies_), evenly, leaves_before, groups_before});
  scan_(leaves_before, count_ + 1);
  scan_(groups_before, count_ + 1);
  for_each(device, count_ + 1,
           ListCuts{keys, leaves_before, groups_before, count_, leaves_.size(), leaves_.data(),
                    groups_.data(), counts_.data()});
  const std::vector<std::uint32_t> counts = download(device, counts_.data(), kCounts);
  if (counts[kNonFinite] != 0) {
    throw std::runtime_error("a particle has flown off to infinity: the steps are far too long");
  }
  leaf_count_ = counts[kLeaves];
  group_count_ = counts[kGroups];
  const Problem& problem = bodies_->problem();
  // By the count, so that the tree does not depend on the capacity that a rank happens to have.
  if (leaf_count_ > most_leaves(problem, count_) || group_count_ >= most_cuts(problem, count_)) {
    cut(keys, true);
  }
}

void Tree::build(float hollow) {
  Device& device = bodies_->device();
  const Problem& problem = bodies_->problem();
  const BodyReader& reader = bodies_->reader();
  stream_each(device, remainder_count(problem, count_),
              FetchRemainder{reader, rows_.data(), remainders_.data()});
  for_each(device, count_,
           FetchBody{reader, region_, active_, bodies_->slots() == 0, hollow, rows_.data(),
                     view().body_array});
  device.clear(meetings_.data(), leaf_count_ * sizeof(std::uint32_t));
  const auto build_nodes = [&](auto is_extended) {
    for_each(device, leaf_count_,
             BuildNodes<is_extended()>{view(), kinships_.data(), leaves_.data(), leaf_count_ - 1,
                                       problem.softening, meetings_.data(), node_remainders_.data(),
                                       problem.is_periodic()});
  };
  problem.is_extended() ? build_nodes(std::true_type{}) : build_nodes(std::false_type{});
}

TreeView Tree::view() const {
  return {nodes_.data(),
          details(),
          sorted_.data(),
          rows_.data(),
          groups_.data(),
          group_count_,
          static_cast<Row>(bodies_->own_count()),
          remainders_.data(),
          node_remainders_.data(),
          {nodes_.data(), node_layout_},
          {sorted_.data(), body_layout_}};
}

/// The keys are made, go through a radix sort of a byte a pass, and are read for ties and for cuts.
std::uint64_t Tree::sort_bytes() const {
  const Problem& problem = bodies_->problem();
  const int passes = 8 - idle_key_bits(problem) / 8;
  constexpr std::uint64_t kEntry = sizeof(std::uint64_t) + sizeof(Row);
  return problem.count * sizeof(Vec3) + count_ * kEntry * (2 * passes + 3);
}

std::uint64_t Tree::build_bytes() const {
  return count_ * 3 * (sizeof(Body) + sizeof(Row)) +
         std::uint64_t{leaf_count_} * 3 * (sizeof(TreeNode) + sizeof(NodeDetail));
}

}  // namespace gpusim
