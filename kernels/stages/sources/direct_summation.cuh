#pragma once

#include <type_traits>

#include "kernels/pairs/direct_sum.cuh"
#include "kernels/stages/stage.hpp"

// Direct summation for all particles on a GPU. A variant gives only a Tile: see direct_sum.cuh.

namespace gpusim {

/// Every row is a target, and all take the same whole blocks of sources.
struct AllTargets {
  Acceleration* accelerations;
  Row targets;
  Row first, end;  ///< Of the sources. Past row 0, it adds to the totals of the launch before.

  __device__ static Row target(int t, int of_thread) {
    return (blockIdx.x * of_thread + t) * kDirectThreads + threadIdx.x;
  }
  __device__ static bool is_idle(int /*of_thread*/) { return false; }
  __device__ static Row row(Row i) { return i; }

  __device__ Row first_source() const { return first; }
  __device__ Row end_source() const { return end; }
  __device__ static int block_size(Row /*first*/, Row /*end*/) { return kSourceBlock; }

  __device__ Acceleration total_so_far(Row i) const {
    return first > 0 && i < targets ? accelerations[i] : Acceleration{};
  }
  __device__ Acceleration& total(Row i) const { return accelerations[i]; }
};

/// Launches the kernel that suits a problem.
template <template <class> class Tile>
class DirectSummation {
 public:
  explicit DirectSummation(const Problem& problem) {
    // Several targets a thread share each load, once there are enough to fill the device.
    const bool fills = problem.count >= 1536 * device_attribute(cudaDevAttrMultiProcessorCount);
    with_codec(problem.codec, [&](auto codec) {
      using Position = typename decltype(codec)::Position;
      fills ? this->template choose<Position, 4>(problem)
            : this->template choose<Position, 1>(problem);
    });
    prepare_kernel(for_forces_);
  }

  void add(const Bodies& bodies, Wanted wanted, std::int64_t first, std::int64_t end) const {
    const bool potentials = wanted == Wanted::potentials;
    const int targets = (potentials ? 1 : targets_) * kDirectThreads;
    const PairKernel<AllTargets> kernel = potentials ? for_potentials_ : for_forces_;
    kernel<<<blocks_for(bodies.count(), targets), kDirectThreads>>>(
        DirectSum(bodies), AllTargets{bodies.accelerations(), static_cast<Row>(bodies.count()),
                                      static_cast<Row>(first), static_cast<Row>(end)});
    check_launch();
  }

 private:
  template <class Position, int kTargets>
  void choose(const Problem& problem) {
    const Softening& softening = problem.softening;
    targets_ = kTargets;
    for_potentials_ = sum_pairs<Tile, Position, AllTargets, PairLaw::any_for_potentials, 1>;
    for_forces_ = force_kernel<Tile, Position, AllTargets, kTargets>(softening);
    // Single precision takes equal masses out of a block's sum. At the least softenings, that sum
    // would overflow.
    if constexpr (std::is_same_v<Position, Vec3>) {
      if (softening.is_plummer && !softening.is_mixed() && !problem.has_mass_array() &&
          softening.radii[0] > 0x1p-30F) {
        for_forces_ = sum_pairs<Tile, Vec3, AllTargets, PairLaw::plummer_equal_masses, kTargets>;
      }
    }
  }

  int targets_ = 1;
  PairKernel<AllTargets> for_forces_ = nullptr, for_potentials_ = nullptr;
};

/// For a tile that reaches all sources in one launch.
template <template <class> class Tile>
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
