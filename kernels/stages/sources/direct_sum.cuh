#pragma once

#include "kernels/backend/cuda.cuh"
#include "kernels/pairs/bodies.hpp"
#include "kernels/physics/pair_force.hpp"
#include "kernels/stages/stage.hpp"

// Direct summation on a GPU. A variant gives only a Tile, which says where sources are read:
// Tile(bodies, first row of a launch), hold(first row of a block of sources), and operator[].

namespace gpusim {

inline constexpr int kDirectThreads = 128;

/// The first two are for one Plummer length.
enum class PairLaw { plummer_equal_masses, plummer, any, any_for_potentials };

struct DirectSum {
  const Body* bodies;
  Acceleration* accelerations;
  Row count;
  Row first_source;  ///< A launch that starts past row 0 adds to the totals of the one before.
  Row end_source;
  Softening softening;
};

template <class Tile, PairLaw kLaw, int kTargets>
__global__ void __launch_bounds__(kDirectThreads, 8)
    sum_pairs(const __grid_constant__ DirectSum job) {
  constexpr bool kPotential = kLaw == PairLaw::any_for_potentials;
  constexpr bool kPlain = kLaw <= PairLaw::plummer;
  constexpr bool kEqual = kLaw == PairLaw::plummer_equal_masses;
  const Softening& softening = job.softening;
  const float offset = softening.squared_offset(softening.radii[0]);
  const auto row_of = [&](int t) {
    return (blockIdx.x * kTargets + t) * kDirectThreads + threadIdx.x;
  };
  Vec3 targets[kTargets];
  float radii[kTargets];
  Acceleration totals[kTargets] = {};
#pragma unroll
  for (int t = 0; t < kTargets; ++t) {
    const Row row = min(row_of(t), job.count - 1);
    targets[t] = job.bodies[row].position;
    radii[t] = softening.softening_radius(row);
    if (job.first_source > 0 && row_of(t) < job.count) totals[t] = job.accelerations[row];
  }

  Tile tile(job.bodies, job.first_source);
  for (Row block = job.first_source; block < job.end_source; block += kSourceBlock) {
    tile.hold(block);
    Acceleration sums[kTargets] = {};
#pragma unroll(kPlain ? 16 : 2)
    for (int j = 0; j < kSourceBlock; ++j) {
      const Body source = tile[j];
      const float softening_radius = kPlain ? 0 : softening.softening_radius(block + j);
#pragma unroll
      for (int t = 0; t < kTargets; ++t) {
        const Vec3 d = source.position - targets[t];
        if constexpr (kPlain) {
          add_point_mass<Range::whole, false>(sums[t], d, kEqual ? 1 : source.mass, offset);
        } else {
          const float mass = kPotential && block + j == row_of(t) ? 0 : source.mass;
          add_softened<Range::whole, kPotential>(sums[t], d, mass, softening,
                                                 greater(softening_radius, radii[t]));
        }
      }
    }
#pragma unroll
    for (int t = 0; t < kTargets; ++t) {
      if (kEqual) sums[t].force = multiply_add(job.bodies[0].mass, sums[t].force, Vec3{});
      totals[t] = totals[t] + sums[t];
    }
  }
#pragma unroll
  for (int t = 0; t < kTargets; ++t) {
    if (row_of(t) < job.count)
      store_acceleration<kPotential>(job.accelerations[row_of(t)], totals[t]);
  }
}

/// Launches the kernel that suits a problem.
template <class Tile>
class DirectSummation {
 public:
  explicit DirectSummation(const Problem& problem) {
    // Several targets a thread share each load, once there are enough to fill the device.
    const int multiprocessors = device_attribute(cudaDevAttrMultiProcessorCount);
    problem.count >= 1536 * multiprocessors ? choose<4>(problem) : choose<1>(problem);
    prepare_kernel(for_forces_);
  }

  void add(const Bodies& bodies, Wanted wanted, std::int64_t first, std::int64_t end) const {
    const bool potentials = wanted == Wanted::potentials;
    const int targets = (potentials ? 1 : targets_) * kDirectThreads;
    const Kernel kernel =
        potentials ? sum_pairs<Tile, PairLaw::any_for_potentials, 1> : for_forces_;
    kernel<<<blocks_for(bodies.count(), targets), kDirectThreads>>>(
        {bodies.data(), bodies.accelerations(), static_cast<Row>(bodies.count()),
         static_cast<Row>(first), static_cast<Row>(end), bodies.problem().softening});
    check_launch();
  }

 private:
  using Kernel = void (*)(DirectSum);

  template <int kTargets>
  void choose(const Problem& problem) {
    targets_ = kTargets;
    const bool is_plain = problem.softening.is_plummer && !problem.softening.is_mixed();
    // Without their masses, the sums of a block would overflow at the least softenings.
    const bool is_equal = !problem.has_mass_array() && problem.softening.radii[0] > 0x1p-30F;
    for_forces_ = !is_plain  ? sum_pairs<Tile, PairLaw::any, kTargets>
                  : is_equal ? sum_pairs<Tile, PairLaw::plummer_equal_masses, kTargets>
                             : sum_pairs<Tile, PairLaw::plummer, kTargets>;
  }

  int targets_ = 1;
  Kernel for_forces_ = nullptr;
};

/// For a tile that reaches all sources in one launch.
template <class Tile>
class SourcesInOneLaunch final : public SourcesStage {
 public:
  explicit SourcesInOneLaunch(const StageContext& context) : summation_(context.problem) {}

  void run(const Bodies& bodies, Wanted wanted) override {
    summation_.add(bodies, wanted, 0, bodies.padded_size());
  }

 private:
  DirectSummation<Tile> summation_;
};

}  // namespace gpusim
