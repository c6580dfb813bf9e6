#pragma once

#include "kernels/backend/cuda.cuh"
#include "kernels/pairs/walk_rules.hpp"
#include "kernels/physics/one_spline.hpp"

// The sums over the sources that a warp's walk has listed. The group's targets are in two rows,
// whose widths are powers of two. A lane keeps one target of each row. Where a row is narrower than
// the warp, several lanes keep the same target and share out the sources.

namespace gpusim {

static_assert(kGroupSize == 2 * kWarpSize, "a lane keeps two targets");

inline constexpr auto kAdd = [](float a, float b) { return a + b; };

/// A block is one warp.
__device__ inline int lane() {
  __builtin_assume(threadIdx.x < kWarpSize);
  return static_cast<int>(threadIdx.x);
}

/// How many of some lanes come before this one.
__device__ inline int ahead_among(unsigned lanes) {
  unsigned before = 0;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(before));
  return __popc(lanes & before);
}

/// The lanes that want to, add their values to a list in shared memory.
template <class Value>
__device__ void append(bool wants, Value* list, int& length, const Value& value) {
  const unsigned lanes = __ballot_sync(kWholeWarp, wants);
  if (wants) list[length + ahead_among(lanes)] = value;
  length += __popc(lanes);
}

template <class Combine>
__device__ float across_lanes(float value, Combine combine) {
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
  return value;
}

template <class Combine>
__device__ Vec3 across_lanes(const Vec3& v, Combine combine) {
  return {across_lanes(v.x, combine), across_lanes(v.y, combine), across_lanes(v.z, combine)};
}

/// Each list has room for a turn's sources on top of 31.
template <bool kExtended>
struct SourceLists {
  static constexpr int kLength = 2 * kWarpSize;

  struct Node {
    Body centre;
    Quadrupole quadrupole;
    float half_trace;
  };
  struct Softened {
    float radius;
    std::uint32_t name;
  };

  Body points[2 * kLength];  ///< The far ones, and then the softened ones.
  Softened softened[kLength];
  Vec3 remainders[kExtended ? kLength : 1];  ///< Of the softened ones.
  std::uint32_t quadrupoles[kLength], expanded[kLength];
  Node fetched[kWarpSize];
};

template <Range R, bool kPotential, bool kExtended, bool kOneSpline>
class WarpSums {
 public:
  using Lists = SourceLists<kExtended>;

  /// `places` are those of the `count` targets, and are read here alone.
  __device__ WarpSums(const BasicWalk<kOneSpline>& walk,
                      const Group<R, kExtended, kOneSpline>& group, Lists& lists,
                      const std::uint32_t* places, int count)
      : walk_(walk), group_(group), lists_(lists), count_(count) {
    const auto width_for = [](int targets) { return 1 << (32 - __clz(max(targets, 4) - 1)); };
    const int whole = width_for(count);
    const bool is_split = whole > kWarpSize || (whole >= 16 && 4 * count <= 3 * whole);
    const int widths[2] = {is_split ? whole / 2 : whole,
                           is_split ? width_for(count - whole / 2) : 0};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int shift = 31 - __clz(widths[i] | 1);
      const int target = i * widths[0] + (lane() & (widths[i] - 1));
      const std::uint32_t place = places[min(target, count - 1)];
      rows_[i] = {group.local(walk.tree.body_array[place].position, walk.tree.remainders, place),
                  walk.body_radius(place), place,
                  lane() < widths[i] && target<count, widths[i]> 0 ? kWarpSize >> shift : 0,
                  lane() >> shift};
    }
  }

  __device__ void take_node(const Ruling& ruling, std::uint32_t index) {
    append(ruling.is_quadrupole, lists_.quadrupoles, quadrupoles_, index);
    if (!kPotential) append(ruling.is_expanded, lists_.expanded, expanded_, index);
  }

  __device__ void take_point(const Ruling& ruling, const Body& source, const Vec3& remainder,
                             float radius, std::uint32_t name) {
    const unsigned far = __ballot_sync(kWholeWarp, ruling.is_point);
    const unsigned near = __ballot_sync(kWholeWarp, ruling.is_softened);
    const int entry = (ruling.is_point ? far_ : Lists::kLength + near_) +
                      ahead_among(ruling.is_point ? far : near);
    if (ruling.is_point | ruling.is_softened) lists_.points[entry] = source;
    if (!is_plain() && ruling.is_softened) {
      lists_.softened[entry - Lists::kLength] = {radius, name};
      if constexpr (kExtended) lists_.remainders[entry - Lists::kLength] = remainder;
    }
    far_ += __popc(far);
    near_ += __popc(near);
  }

  /// Sums 32 sources of each list that has so many, or at the end, all of them.
  __device__ void flush(bool is_last) {
    const int most = is_last ? 0 : kWarpSize - 1;
    if ((far_ | near_ | quadrupoles_ | expanded_) <= most) return;
    while (far_ > most) flush_far();
    while (near_ > most) flush_near();
    while (quadrupoles_ > most) flush_quadrupoles();
    while (!kPotential && expanded_ > most) flush_expanded();
  }

  __device__ void store(std::uint32_t visits) {
    if (expansions_ > 0) {
#pragma unroll
      for (float& term : expansion_.terms) term = across_lanes(term, kAdd);
    }
#pragma unroll
    for (TargetRow& row : rows_) {
      for (int slices = row.slices, apart = kWarpSize / 2; slices > 1; slices /= 2, apart /= 2) {
        const auto other = [&](float x) { return __shfl_xor_sync(kWholeWarp, x, apart); };
        const Vec3& force = row.sum.force;
        row.sum = row.sum +
                  (kPotential ? Acceleration{{}, other(row.sum.potential)}
                              : Acceleration{{other(force.x), other(force.y), other(force.z)}, 0});
      }
      if (expansions_ > 0) row.sum = row.sum + group_.acceleration_of(expansion_, row.at.rounded);
      if (row.is_stored) walk_.template store<kPotential>(row.place, row.sum);
    }
    if (kPotential || lane() > 0) return;
    walk_.tally(rows_[0].place, std::uint64_t{cost_of_each_} * count_ +
                                    std::uint64_t{visits} * Cost::kJudge +
                                    std::uint64_t{expansions_} * Cost::kExpand);
  }

 private:
  using Cost = WalkCost<R>;

  /// This lane's share of a row.
  struct TargetRow {
    Extended<Vec3> at;
    float softening_radius;
    std::uint32_t place;
    bool is_stored;
    int slices;  ///< How many lanes keep each target; 0 for an empty row.
    int slice;   ///< Which of those this is.
    Acceleration sum{};
  };

  /// The last 32 of a list's entries, or fewer.
  struct Batch {
    int first, length;

    __device__ explicit Batch(int& listed)
        : first(max(listed - kWarpSize, 0)), length(listed - first) {
      listed = first;
    }
  };

  /// Whether softened sources need nothing but their positions and masses.
  __device__ bool is_plain() const { return !kPotential && !kExtended && walk_.has_one_spline(); }

  /// Calls add(entry, row), for up to `kAtOnce` - 1 entries past the length too.
  template <int kAtOnce, class Add>
  __device__ void sum(int length, int cost, Add add) {
    __syncwarp();
    cost_of_each_ += cost * length;
#pragma unroll
    for (TargetRow& row : rows_) {
      if (row.slices == 0) continue;
#pragma unroll 1
      for (int first = kAtOnce * row.slice; first < length; first += kAtOnce * row.slices) {
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) add(first + i, row);
      }
    }
    __syncwarp();
  }

  __device__ void flush_far() {
    const Batch batch(far_);
    Body* sources = lists_.points + batch.first;
    if (lane() >= batch.length) sources[lane()] = {};
    sum<4>(batch.length, Cost::kPoint, [&, offset = walk_.far_offset()](int i, TargetRow& row) {
      const Body source = sources[i];
      add_point_mass<R, kPotential>(row.sum, source.position - row.at.rounded, source.mass, offset);
    });
  }

  __device__ void flush_near() {
    const Batch batch(near_);
    Body* sources = lists_.points + Lists::kLength + batch.first;
    if (is_plain()) {
      if (lane() >= batch.length) sources[lane()] = {};
      const OneSpline<R> spline(walk_.body_radius(0));
      return sum<4>(batch.length, Cost::kSoftened, [&](int i, TargetRow& row) {
        const Body source = sources[i];
        spline.add(row.sum, source.position - row.at.rounded, source.mass);
      });
    }
    const auto separation = [&](int i, const TargetRow& row) {
      if constexpr (!kExtended) return sources[i].position - row.at.rounded;
      return Extended<Vec3>{sources[i].position, lists_.remainders[batch.first + i]} - row.at;
    };
    if (!kPotential && !walk_.is_plummer()) {
      // The radii are replaced by their inverses.
      float& own = lists_.softened[batch.first + lane()].radius;
      __syncwarp();
      own = lane() < batch.length ? inverse_root(own * own) : 1;
      if (lane() >= batch.length) sources[lane()] = {};
      if (kExtended && lane() >= batch.length) lists_.remainders[batch.first + lane()] = {};
      return sum<4>(batch.length, Cost::kSoftened, [&](int i, TargetRow& row) {
        const float per_radius = lesser(lists_.softened[batch.first + i].radius,
                                        inverse_root(row.softening_radius * row.softening_radius));
        add_spline<R>(row.sum, separation(i, row), sources[i].mass, per_radius);
      });
    }
    sum<1>(batch.length, Cost::kSoftened, [&](int i, TargetRow& row) {
      const auto [radius, name] = lists_.softened[batch.first + i];
      add_softened<R, kPotential>(row.sum, separation(i, row),
                                  kPotential && name == row.place ? 0 : sources[i].mass,
                                  walk_.softening, greater(row.softening_radius, radius));
    });
  }

  /// One of a batch for each lane. Those past its length get the last one's place, and no mass.
  __device__ typename Lists::Node fetch(const std::uint32_t* list, const Batch& batch) const {
    const std::uint32_t index = list[batch.first + min(lane(), batch.length - 1)];
    const Body centre = walk_.tree.node_array[index].centre;
    const Vec3 at = group_.local(centre.position, walk_.tree.node_remainders, index).rounded;
    if (lane() >= batch.length) return {{at, 0}, {}, 0};
    const Quadrupole quadrupole = walk_.template quadrupole<R>(index);
    return {{at, centre.mass}, quadrupole, 0.5F * quadrupole.trace()};
  }

  __device__ void flush_quadrupoles() {
    const Batch batch(quadrupoles_);
    lists_.fetched[lane()] = fetch(lists_.quadrupoles, batch);
    sum<2>(
        batch.length, Cost::kQuadrupole, [&, offset = walk_.far_offset()](int i, TargetRow& row) {
          const typename Lists::Node node = lists_.fetched[i];
          add_quadrupole<R, kPotential>(row.sum, node.centre.position - row.at.rounded,
                                        node.centre.mass, node.quadrupole, node.half_trace, offset);
        });
  }

  __device__ void flush_expanded() {
    const Batch batch(expanded_);
    const typename Lists::Node node = fetch(lists_.expanded, batch);
    group_.expand(expansion_, node.centre, node.quadrupole);
    expansions_ += batch.length;
    __syncwarp();
  }

  const BasicWalk<kOneSpline>& walk_;
  Group<R, kExtended, kOneSpline>
      group_;  ///< A reference would keep both objects out of the registers.
  Lists& lists_;
  int count_;
  TargetRow rows_[2];
  LocalExpansion expansion_{};  ///< Of the nodes that this lane has fetched.
  int far_ = 0, near_ = 0, quadrupoles_ = 0, expanded_ = 0;  ///< The lists' lengths.
  std::uint32_t expansions_ = 0;
  std::uint32_t cost_of_each_ = 0;  ///< In multiply-adds for each target.
};

}  // namespace gpusim
