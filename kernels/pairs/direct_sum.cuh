#pragma once

#include "kernels/backend/cuda.cuh"
#include "kernels/pairs/bodies.hpp"
#include "kernels/physics/pair_force.hpp"
#include "kernels/physics/push.hpp"

// The GPU's kernel for direct summation. It is made of three parts:
//
//   A Tile<T> says where a block of threads reads an array of sources. It has Tile(array, first row
//   of the launch), hold(first row, count) and operator[]. Each variant of `sources` has one.
//   A Share says which targets and sources a thread takes, and where their sums go.
//   A PairLaw says what is known about the pairs.

namespace gpusim {

inline constexpr int kDirectThreads = 128;

/// The first three are for one softening length.
enum class PairLaw { plummer_equal_masses, plummer, spline, any, any_for_potentials };

template <class T>
class SharedTile {
 public:
  __device__ SharedTile(const T* sources, Row /*first*/) : sources_(sources) {}

  __device__ void hold(Row first, int count) const {
    __syncthreads();
    for (int j = threadIdx.x; j < count; j += kDirectThreads) held()[j] = sources_[first + j];
    __syncthreads();
  }

  __device__ T operator[](int j) const { return held()[j]; }

 private:
  __device__ static T* held() {
    __shared__ __align__(16) T values[kSourceBlock];
    return values;
  }

  const T* sources_;
};

struct DirectSum {
  const Body* bodies;
  const Vec3* remainders;
  Softening softening;

  explicit DirectSum(const Bodies& packed)
      : bodies(packed.data()),
        remainders(packed.remainders()),
        softening(packed.problem().softening) {}
};

/// The tiles that hold sources of one precision.
template <template <class> class Tile, class Position>
struct SourceTiles;

template <template <class> class Tile>
struct SourceTiles<Tile, Vec3> {
  Tile<Body> bodies;

  __device__ SourceTiles(const DirectSum& job, Row first) : bodies(job.bodies, first) {}
  __device__ void hold(Row first, int count) { bodies.hold(first, count); }

  /// Of source j, which is `body`; and of any row.
  __device__ Vec3 position(int /*j*/, const Body& body) const { return body.position; }
  __device__ static Vec3 position(const DirectSum& job, Row row) {
    return job.bodies[row].position;
  }
};

template <template <class> class Tile>
struct SourceTiles<Tile, Extended<Vec3>> {
  Tile<Body> bodies;
  Tile<Vec3> remainders;

  __device__ SourceTiles(const DirectSum& job, Row first)
      : bodies(job.bodies, first), remainders(job.remainders, first) {}
  __device__ void hold(Row first, int count) {
    bodies.hold(first, count);
    remainders.hold(first, count);
  }

  __device__ Extended<Vec3> position(int j, const Body& body) const {
    return {body.position, remainders[j]};
  }
  __device__ static Extended<Vec3> position(const DirectSum& job, Row row) {
    return {job.bodies[row].position, job.remainders[row]};
  }
};

/// Adds one source to a thread's targets. A pair's bits depend on that pair alone. `source_row`
/// serves the laws for any softening.
template <PairLaw kLaw, int kTargets>
__device__ __forceinline__ void add_source(Acceleration (&sums)[kTargets],
                                           const Vec3 (&d)[kTargets], float mass, Row source_row,
                                           const Row (&rows)[kTargets],
                                           const float (&radii)[kTargets],
                                           const Softening& softening) {
  const float radius = softening.radii[0];
  if constexpr (kLaw <= PairLaw::plummer) {
    repeat<kTargets>([&](int t) {
      add_point_mass<Range::whole, false>(sums[t], d[t], kLaw == PairLaw::plummer ? mass : 1,
                                          softening.squared_offset(radius));
    });
  } else if constexpr (kLaw == PairLaw::spline) {
    // Few pairs lie within the softening radius, so one branch serves all the targets.
    float r2[kTargets];
    bool is_any_near = false;
    repeat<kTargets>([&](int t) {
      r2[t] = squared_length(d[t], softening.squared_offset(radius));
      is_any_near = is_any_near || r2[t] < radius * radius;
    });
    if (is_any_near) {
      repeat<kTargets>([&](int t) {
        add_softened<Range::whole, false>(sums[t], d[t], mass, softening, radius);
      });
    } else {
      repeat<kTargets>([&](int t) {
        add_acceleration<false>(sums[t], d[t], mass, point_terms<Range::whole>(r2[t]));
      });
    }
  } else {
    constexpr bool kPotential = kLaw == PairLaw::any_for_potentials;
    const float its_radius = softening.softening_radius(source_row);
    repeat<kTargets>([&](int t) {
      add_softened<Range::whole, kPotential>(sums[t], d[t],
                                             kPotential && source_row == rows[t] ? 0 : mass,
                                             softening, greater(its_radius, radii[t]));
    });
  }
}

/// Each block of sources is summed on its own, and then added to the target's total.
template <template <class> class Tile, class Position, class Share, PairLaw kLaw, int kTargets>
__global__ void __launch_bounds__(kDirectThreads, sizeof(Position) > sizeof(Vec3) ? 6 : 8)
    sum_pairs(const __grid_constant__ DirectSum job, const __grid_constant__ Share share) {
  using Tiles = SourceTiles<Tile, Position>;
  Row rows[kTargets];
  Position targets[kTargets];
  float radii[kTargets];
  Acceleration totals[kTargets];
  repeat<kTargets>([&](int t) {
    const Row target = share.target(t, kTargets);
    rows[t] = share.row(min(target, share.targets - 1));
    targets[t] = Tiles::position(job, rows[t]);
    radii[t] = job.softening.softening_radius(rows[t]);
    totals[t] = share.total_so_far(target);
  });

  const Row start = share.first_source(), end = share.end_source();
  Tiles tiles(job, start);
  for (Row first = start; first < end; first += kSourceBlock) {
    const int count = share.block_size(first, end);
    tiles.hold(first, count);
    if (share.is_idle(kTargets)) continue;
    Acceleration sums[kTargets] = {};
#pragma unroll(kLaw <= PairLaw::plummer ? 16 : 2)
    for (int j = 0; j < count; ++j) {
      const Body source = tiles.bodies[j];
      const Position at = tiles.position(j, source);
      Vec3 d[kTargets];
      repeat<kTargets>([&](int t) { d[t] = at - targets[t]; });
      add_source<kLaw>(sums, d, source.mass, first + j, rows, radii, job.softening);
    }
    repeat<kTargets>([&](int t) {
      if (kLaw == PairLaw::plummer_equal_masses)
        sums[t].force = multiply_add(job.bodies[0].mass, sums[t].force, Vec3{});
      totals[t] = totals[t] + sums[t];
    });
  }
  repeat<kTargets>([&](int t) {
    if (const Row target = share.target(t, kTargets); target < share.targets)
      store_acceleration<kLaw == PairLaw::any_for_potentials>(share.total(target), totals[t]);
  });
}

template <class Share>
using PairKernel = void (*)(DirectSum, Share);

/// The kernel that finds forces under a softening, for particles of any masses.
template <template <class> class Tile, class Position, class Share, int kTargets>
PairKernel<Share> force_kernel(const Softening& softening) {
  if (softening.is_mixed()) return sum_pairs<Tile, Position, Share, PairLaw::any, kTargets>;
  return softening.is_plummer ? sum_pairs<Tile, Position, Share, PairLaw::plummer, kTargets>
                              : sum_pairs<Tile, Position, Share, PairLaw::spline, kTargets>;
}

}  // namespace gpusim
