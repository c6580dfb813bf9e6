#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "kernels/backend/select.cuh"
#include "kernels/pairs/build_nodes.cuh"
#include "kernels/pairs/tree_cuts.cuh"

namespace gpusim {
namespace {

/// Leaves hold 5.5 bodies on average. Bodies that would need more leaves than this are cut evenly.
/// The second term is for the cuts that a group never spans.
std::int64_t most_leaves(const Problem& problem, std::int64_t count) {
  const std::int64_t quarters = problem.is_periodic() ? 64 : 1 << kQuarterBits;
  return count * 15 / 64 + std::min(count, quarters) + 1;
}

/// A GPU needs a few thousand groups to keep busy.
int group_size(const Bodies& bodies, const ActiveSet& active) {
  if (bodies.device().kind() == DeviceKind::cpu) return kGroupSize;
  const std::int64_t targets = active.is_all() ? bodies.count() : active.count;
  return targets < 30'000 ? 16 : targets < 250'000 ? 32 : kGroupSize;
}

/// The low bits of a periodic key that need no sorting, since they part bodies that are within
/// about a quarter of a softening radius. They are whole passes of a radix sort.
int idle_key_bits(const Problem& problem) {
  if (!problem.is_periodic()) return 0;
  const Softening& softening = problem.softening;
  const float radius = *std::min_element(softening.radii, softening.radii + softening.ranges);
  const int needed =
      static_cast<int>(3 * std::log2(4 * problem.mesh.box / std::min(radius, problem.cutoff / 8)));
  return std::max(3 * kAxisBits - (needed + 7) / 8 * 8, 0);
}

/// The mass of a body that is no target is negative, or -0.
struct PackByRow {
  BodyReader bodies;
  ActiveSet active;
  Body* packed;
  Vec3* remainders;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const Row row = bodies.row(slot);
    const float mass = bodies.mass(slot);
    packed[row] = {bodies.position(slot), active.has(slot) ? mass : -mass};
    if (remainders != nullptr) remainders[row] = bodies.remainder(slot);
  }
};

struct FetchBody {
  BodyReader bodies;
  Region region;
  ActiveSet active;
  bool walks_copies;  ///< Where every body is a copy, as none is a particle's own slot.
  float hollow;
  Row* rows;
  BodyArray sorted;

  struct Fetched {
    Body body;
    Row row;
  };

  [[nodiscard]] GPUSIM_HD Fetched load(std::int64_t place) const {
    const Row index = rows[place] & ~kSourceOnly;
    if (index >= bodies.slots) {
      const Body body = bodies.packed[index - bodies.slots];
      const bool is_target = walks_copies && as_word(body.mass) >> 31U == 0;
      return {{body.position, fabsf(body.mass)}, index | (is_target ? 0 : kSourceOnly)};
    }
    const Body body{bodies.position(index), bodies.mass(index)};
    const bool is_target = active.has(index) && region.has_target(body.position);
    return {body, bodies.row(index) | (is_target ? 0 : kSourceOnly)};
  }

  GPUSIM_HD void operator()(std::int64_t place) const {
    const auto [body, row] = load(place);
    rows[place] = row;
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
    return bodies.remainder(indices[place] & ~kSourceOnly);
  }
  GPUSIM_HD void use(std::int64_t place, const Vec3& remainder) const { sorted[place] = remainder; }
};

}  // namespace

Tree::Tree(const Bodies& bodies, std::int64_t capacity, const Loans& loans)
    : bodies_(&bodies),
      capacity_(capacity),
      sort_(bodies.device(), capacity),
      scan_(bodies.device(), capacity / tree_cuts::kCutSpan + 1),
      leaves_(bodies.device(), most_leaves(bodies.problem(), capacity) + 1),
      sorted_(bodies.device(), capacity, loans.for_bodies),
      rows_(bodies.device(), capacity, loans.for_rows),
      nodes_(bodies.device(), 2 * node_capacity(), loans.for_nodes),
      groups_(bodies.device(), leaves_.size()),
      meetings_(bodies.device(), leaves_.size()),
      span_ends_(bodies.device(), 2 * (leaves_.size() / kSpanLeaves + 1)),
      kinships_(bodies.device(), leaves_.size()),
      targets_below_(bodies.device(), node_capacity()),
      remainders_(bodies.device(), remainder_count(bodies.problem(), capacity)),
      node_remainders_(bodies.device(), remainder_count(bodies.problem(), node_capacity())),
      counts_(bodies.device(), tree_cuts::kCounts) {}

/// In open space the particles lie in any order, so each of their columns would cost a random
/// access. And rows, unlike slots, still hold after the particles have been reordered.
bool Tree::packs_by_row() const {
  return !bodies_->problem().is_periodic() && bodies_->slots() > 0;
}

/// Bodies that are packed by row take 28 bytes with their remainders, and the nodes have 30.
BodyReader Tree::reader_of_indices() const {
  if (!packs_by_row()) return bodies_->reader();
  BodyReader reader{};
  reader.packed = reinterpret_cast<const Body*>(nodes_.data);
  reader.packed_remainders = reinterpret_cast<const Vec3*>(reader.packed + capacity_);
  return reader;
}

void Tree::sort(const Region& region) {
  region_ = region;
  leaf_count_ = 0;
  const SortArrays sorted = sort_by_keys();
  if (count_ == 0) return;
  Device& device = bodies_->device();
  for_each(device, count_,
           tree_cuts::BreakTies{reader_of_indices(), bodies_->global_indices(), sorted.keys,
                                sorted.values, count_, rows_.data});
  cut(sorted.keys, false);
  for_each(device, leaf_count_ - 1,
           tree_cuts::FindKinship{sorted.keys, leaves_.data(), kinships_.data()});
}

SortArrays Tree::sort_by_keys() {
  Device& device = bodies_->device();
  const Problem& problem = bodies_->problem();
  const float box = problem.is_periodic() ? problem.mesh.box : 0;
  // These take 24 bytes a body, and the nodes have 30.
  auto* keys = reinterpret_cast<std::uint64_t*>(nodes_.data);
  auto* indices = reinterpret_cast<std::uint32_t*>(keys + 2 * capacity());
  SortArrays arrays{keys, indices, keys + capacity(), indices + capacity()};
  const int idle_bits = idle_key_bits(problem);
  const tree_cuts::MakeKey make_key{bodies_->reader(), region_, box,    idle_bits,
                                    packs_by_row(),    keys,    indices};
  count_ = problem.count;
  if (region_.is_everywhere()) {
    for_each(device, count_, make_key);
  } else {
    select_each(device, count_, make_key, counts_.data() + tree_cuts::kBodies);
    count_ = download(device, counts_.data() + tree_cuts::kBodies, 1)[0];
  }
  sort_(arrays, count_, idle_bits, box > 0 ? 3 * kAxisBits : 64);
  return arrays;
}

void Tree::cut(const std::uint64_t* keys, bool evenly) {
  using namespace tree_cuts;
  Device& device = bodies_->device();
  // The sorted bodies are fetched later, so their array is free.
  const std::int64_t spans = count_ / kCutSpan + 1;
  auto* marks = reinterpret_cast<std::uint32_t*>(sorted_.data);
  std::uint32_t* leaves_before = marks + spans;
  for_each(device, spans * kCutSpan, MarkCuts{keys, count_, evenly, marks, leaves_before});
  scan_(leaves_before, spans);
  for_each(
      device, spans,
      ListCuts{keys, marks, leaves_before, count_, leaves_.size(), leaves_.data(), counts_.data()});
  const std::vector<std::uint32_t> counts = download(device, counts_.data(), kCounts);
  if (counts[kNonFinite] != 0) {
    throw std::runtime_error("a particle has flown off to infinity: the steps are far too long");
  }
  leaf_count_ = counts[kLeaves];
  // By the count, so that the tree does not depend on the capacity that a rank happens to have.
  if (leaf_count_ > most_leaves(bodies_->problem(), count_)) cut(keys, true);
}

void Tree::build(const ActiveSet& active, float hollow) {
  Device& device = bodies_->device();
  const Problem& problem = bodies_->problem();
  const BodyReader reader = reader_of_indices();
  if (packs_by_row()) {
    auto* packed = reinterpret_cast<Body*>(nodes_.data);
    for_each(
        device, count_,
        PackByRow{bodies_->reader(), active, packed,
                  problem.is_extended() ? reinterpret_cast<Vec3*>(packed + capacity_) : nullptr});
  }
  stream_each(device, remainder_count(problem, count_),
              FetchRemainder{reader, rows_.data, remainders_.data()});
  for_each(device, count_,
           FetchBody{reader, region_, active, bodies_->slots() == 0 || packs_by_row(), hollow,
                     rows_.data, view().body_array});
  std::uint32_t* group_count = counts_.data() + tree_cuts::kGroups;
  device.clear(group_count, sizeof *group_count);
  if (leaf_count_ == 0) return;
  const auto build_with = [&](auto is_extended) {
    const MomentFinder<is_extended()> moments{view(), problem.softening, node_remainders_.data(),
                                              problem.is_periodic()};
    build_nodes(
        device,
        BuildNodes<is_extended()>{moments, kinships_.data(), leaves_.data(), leaf_count_ - 1,
                                  meetings_.data(), targets_below_.data(),
                                  group_size(*bodies_, active), groups_.data(), group_count},
        span_ends_.data());
  };
  problem.is_extended() ? build_with(std::true_type{}) : build_with(std::false_type{});
}

TreeView Tree::view() const {
  static_assert(sizeof(NodeDetail) == sizeof(TreeNode));
  return {nodes_.data,
          sorted_.data,
          rows_.data,
          groups_.data(),
          counts_.data() + tree_cuts::kGroups,
          static_cast<Row>(bodies_->own_count()),
          remainders_.data(),
          node_remainders_.data(),
          {nodes_.data, node_layout_},
          {sorted_.data, body_layout_}};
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
