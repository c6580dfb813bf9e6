#pragma once

#include <bit>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/backend/search.hpp"
#include "kernels/physics/pair_force.hpp"
#include "kernels/physics/push.hpp"

// Many small trees at once. The items of each set lie side by side along a Hilbert curve, so every
// run of 8, 64, 512, ... of them from the set's start is compact, and is a node. That takes no
// pointers and no stack, and a set's tree does not depend on the other sets.

namespace gpusim {

/// For a value that is least where the key is, and an index that breaks ties.
GPUSIM_HD std::uint64_t ranked_key(float value, std::uint32_t index) {
  const Word bits = as_word(value);
  return std::uint64_t{bits >> 31U == 0 ? bits | 0x80000000U : ~bits} << 32U | index;
}

GPUSIM_HD void keep_least(std::uint64_t& least, std::uint64_t key) {
#ifdef __CUDA_ARCH__
  if (key < least) atomicMin(reinterpret_cast<unsigned long long*>(&least), key);
#else
  std::uint64_t seen = __atomic_load_n(&least, __ATOMIC_RELAXED);
  while (key < seen && !__atomic_compare_exchange_n(&least, &seen, key, true, __ATOMIC_RELAXED,
                                                    __ATOMIC_RELAXED)) {
  }
#endif
}

struct RunNode {
  Vec3 centre;
  float mass;
  float radius;  ///< It holds all the run's items, with a mass or without.
};

struct SetsView {
  static constexpr int kLevels = 8;  ///< A run of level n has 8^n items.

  Body* bodies;  ///< About the centre of their halo, in shares of its mass.
  const std::uint32_t* set_of;
  const std::uint32_t* starts;  ///< Of each set, and then `count`.
  std::uint32_t count, sets;
  RunNode* nodes[kLevels];

  /// Two runs of a level start at least a run apart.
  [[nodiscard]] GPUSIM_HD RunNode& node(int level, std::uint32_t first) const {
    return nodes[level][first >> 3 * level];
  }

  /// Goes through a set. takes(node) returns whether a whole run is dealt with; visit(item) gets
  /// the rest.
  template <class Takes, class Visit>
  GPUSIM_HD void walk(std::uint32_t set, Takes takes, Visit visit) const {
    const std::uint32_t start = starts[set], end = starts[set + 1];
    for (std::uint32_t at = start; at < end;) {
      int level = 1;
      while (level + 1 < kLevels && (at - start) % (8U << 3 * level) == 0 &&
             end - at >= 8U << 3 * level)
        ++level;
      if (end - at < 8) level = 0;
      while (level > 0 && !takes(node(level, at))) --level;
      const std::uint32_t next = level > 0 ? at + (1U << 3 * level) : end - at < 8 ? end : at + 8;
      for (; level == 0 && at < next; ++at) visit(at);
      at = next;
    }
  }

  /// Minus the potential of an item's set at it, for G = 1. A run that subtends under `angle` is a
  /// point.
  [[nodiscard]] GPUSIM_HD float depth(std::uint32_t item, float softening_radius,
                                      float angle) const {
    const Vec3 at = bodies[item].position;
    float sum = 0;
    const auto add = [&](float mass, float r2) {
      const bool is_softened = r2 < softening_radius * softening_radius;
      sum = fmaf(
          mass,
          is_softened ? spline_terms<Range::whole>(r2, softening_radius).depth : inverse_root(r2),
          sum);
    };
    const float tiny = Softening{}.squared_offset(0);
    walk(
        set_of[item],
        [&](const RunNode& run) {
          const float r2 = squared_length(run.centre - at, tiny);
          // Well within the softening, the potential is flat: a crowd on one spot is one point.
          const float radius2 = greater(r2, 0.01F * softening_radius * softening_radius);
          if (run.radius * run.radius >= angle * angle * radius2) return false;
          add(run.mass, r2);
          return true;
        },
        [&](std::uint32_t other) {
          if (other != item)
            add(bodies[other].mass, squared_length(bodies[other].position - at, tiny));
        });
    return sum;
  }
};

/// Makes the run of a level that holds the last item of the index-th block of that size, if it is
/// whole.
struct BuildRun {
  SetsView sets;
  int level;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::uint32_t length = 1U << 3 * level;
    const auto last = static_cast<std::uint32_t>((index + 1) * length - 1);
    const std::uint32_t set = sets.set_of[last];
    const std::uint32_t first = last - (last - sets.starts[set]) % length;
    if (sets.starts[set + 1] - first < length) return;
    const auto part = [&](int i) {
      if (level > 1) return sets.node(level - 1, first + i * (length / 8));
      return RunNode{sets.bodies[first + i].position, sets.bodies[first + i].mass, 0};
    };
    const Vec3 anchor = part(0).centre;
    RunNode run{};
    for (int i = 0; i < 8; ++i) {
      run.centre = multiply_add(part(i).mass, part(i).centre - anchor, run.centre);
      run.mass += part(i).mass;
    }
    run.centre = multiply_add(run.mass > 0 ? 1 / run.mass : 0, run.centre, anchor);
    for (int i = 0; i < 8; ++i)
      run.radius =
          greater(run.radius, sqrtf(squared_length(part(i).centre - run.centre)) + part(i).radius);
    run.radius *= 1 + 0x1p-20F;
    sets.node(level, first) = run;
  }
};

/// Its owner fills the three arrays.
class MemberSets {
 public:
  MemberSets(Device& device, std::int64_t count, std::int64_t sets)
      : bodies(device, count),
        set_of(device, count),
        starts(device, sets + 1),
        device_(&device),
        nodes_(device, count / 7 + SetsView::kLevels) {}

  [[nodiscard]] SetsView view() const {
    SetsView all{bodies.data(),
                 set_of.data(),
                 starts.data(),
                 static_cast<std::uint32_t>(bodies.size()),
                 static_cast<std::uint32_t>(starts.size() - 1),
                 {}};
    RunNode* next = nodes_.data();
    for (int level = 1; level < SetsView::kLevels; next += (bodies.size() >> 3 * level++) + 1)
      all.nodes[level] = next;
    return all;
  }

  /// After any change of the bodies.
  void build() const {
    for (int level = 1; level < SetsView::kLevels; ++level)
      for_each(*device_, bodies.size() >> 3 * level, BuildRun{view(), level});
  }

  Buffer<Body> bodies;
  Buffer<std::uint32_t> set_of, starts;

 private:
  Device* device_;
  Buffer<RunNode> nodes_;
};

/// A potential at this angle is good to about 1 %.
inline constexpr float kRoughAngle = 0.6F;

/// In a large set, the first item of each run of eight stands for it. Only runs that are nearly as
/// deep as the deepest are looked into.
struct SampleDepth {
  static constexpr std::uint32_t kLargeSet = 256;

  SetsView sets;
  float softening_radius;
  float* samples;  ///< Placed as the runs' nodes are.
  std::uint64_t* deepest;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto last = static_cast<std::uint32_t>(8 * index + 7);
    const std::uint32_t set = sets.set_of[last], item = first_of_run(last);
    if (!is_sampled(item)) return;
    samples[item / 8] = sets.depth(item, softening_radius, kRoughAngle);
    keep_least(deepest[set], ranked_key(-samples[item / 8], item));
  }

  [[nodiscard]] GPUSIM_HD std::uint32_t first_of_run(std::uint32_t item) const {
    return item - (item - sets.starts[sets.set_of[item]]) % 8;
  }

  [[nodiscard]] GPUSIM_HD bool is_sampled(std::uint32_t first) const {
    const std::uint32_t* bounds = &sets.starts[sets.set_of[first]];
    return bounds[1] - bounds[0] >= kLargeSet && bounds[1] - first >= 8;
  }

  [[nodiscard]] GPUSIM_HD bool may_be_deepest(std::uint32_t item) const {
    const std::uint32_t first = first_of_run(item);
    if (!is_sampled(first)) return true;
    const auto best = static_cast<std::uint32_t>(deepest[sets.set_of[item]]);
    return samples[first / 8] >= 0.75F * samples[best / 8];
  }
};

struct RoughDepth {
  SampleDepth sampled;
  bool has_depths;
  float* depths;
  std::uint64_t* deepest;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const SetsView& sets = sampled.sets;
    const auto item = static_cast<std::uint32_t>(index);
    const bool is_wanted =
        sets.bodies[item].mass > 0 && (sampled.samples == nullptr || sampled.may_be_deepest(item));
    if (!is_wanted) {
      depths[item] = -1;
    } else if (!has_depths) {
      depths[item] = sets.depth(item, sampled.softening_radius, kRoughAngle);
    }
    keep_least(deepest[sets.set_of[item]], ranked_key(-depths[item], item));
  }
};

struct FineDepth {
  SetsView sets;
  float softening_radius;
  const float* depths;
  const std::uint64_t* roughly_deepest;
  std::uint64_t* deepest;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto item = static_cast<std::uint32_t>(index);
    const std::uint32_t set = sets.set_of[item];
    const float most = depths[static_cast<std::uint32_t>(roughly_deepest[set])];
    if (depths[item] >= most - 0.02F * fabsf(most))
      keep_least(deepest[set], ranked_key(-sets.depth(item, softening_radius, 0.25F), item));
  }
};

/// For each set of a built tree, a ranked_key() of its item of least potential. `depths` has the
/// rough ones of all items with a mass, if `has_depths`; otherwise it is scratch.
inline Buffer<std::uint64_t> find_deepest(Device& device, const SetsView& sets,
                                          float softening_radius, float* depths, bool has_depths) {
  const std::vector<std::uint64_t> none(sets.sets, ~std::uint64_t{0});
  const Buffer<std::uint64_t> roughly(device, none);
  Buffer<std::uint64_t> deepest(device, none);
  const Buffer<float> samples(device, has_depths ? 0 : sets.count / 8);
  const Buffer<std::uint64_t> of_samples(device, none);
  const SampleDepth sampled{sets, softening_radius, samples.size() > 0 ? samples.data() : nullptr,
                            of_samples.data()};
  for_each(device, samples.size(), sampled);
  for_each(device, sets.count, RoughDepth{sampled, has_depths, depths, roughly.data()});
  for_each(device, sets.count,
           FineDepth{sets, softening_radius, depths, roughly.data(), deepest.data()});
  device.synchronize();
  return deepest;
}

}  // namespace gpusim
