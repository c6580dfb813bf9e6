#pragma once

#include <algorithm>
#include <cstdint>

#include <omp.h>

#include "kernels/particles/workspace.hpp"
#include "kernels/stages/dispatch.hpp"

// What the tiled CPU stages share. A thread takes one patch, holds its window in its own cache,
// and works on batches of particles: first the arithmetic, in vector registers, then the accesses
// to the window, one particle at a time.

namespace gpusim {

inline constexpr int kBatchSize = 128;

/// Positions of one precision, as an array for each of their floats.
template <class Position>
struct BatchPositions;

template <>
struct alignas(64) BatchPositions<Vec3> {
  float x[kBatchSize], y[kBatchSize], z[kBatchSize];

  [[nodiscard]] Vec3 position(int i) const { return {x[i], y[i], z[i]}; }
  void set(int i, const Vec3& to) { x[i] = to.x, y[i] = to.y, z[i] = to.z; }
};

template <>
struct BatchPositions<Extended<Vec3>> : BatchPositions<Vec3> {
  BatchPositions<Vec3> remainders;

  [[nodiscard]] Extended<Vec3> position(int i) const {
    return {BatchPositions<Vec3>::position(i), remainders.position(i)};
  }
  void set(int i, const Extended<Vec3>& to) {
    BatchPositions<Vec3>::set(i, to.rounded);
    remainders.set(i, to.remainder);
  }
};

template <class Position>
struct Batch : BatchPositions<Position> {
  float mass[kBatchSize];
};

template <class Particles, bool kWithMass>
void load_batch(const ParticlePointers& pointers, std::int64_t first, int count,
                Batch<typename Particles::Position>& batch) {
  const Particles particles(pointers);
  GPUSIM_INDEPENDENT
  for (int i = 0; i < count; ++i) {
    const auto particle = particles.load(first + i);
    batch.set(i, particle.position);
    if (kWithMass) batch.mass[i] = particle.mass;
  }
}

/// Only this depends on the layout, so that the rest of a stage is compiled once for each codec.
template <class PositionCodec>
auto batch_loader(const Mapping& mapping, bool with_mass) {
  void (*loader)(const ParticlePointers&, std::int64_t, int,
                 Batch<typename PositionCodec::Position>&) = nullptr;
  with_layout(mapping, [&]<Layout L>(L) {
    using Particles = View<L, PositionCodec>;
    loader = with_mass ? load_batch<Particles, true> : load_batch<Particles, false>;
  });
  return loader;
}

/// Calls visit(first slot, count) for each batch of a patch.
template <class Visit>
void for_each_batch(const Patch& patch, Visit visit) {
  for (std::int64_t first = patch.begin; first < patch.end; first += kBatchSize) {
    visit(first, static_cast<int>(std::min<std::int64_t>(kBatchSize, patch.end - first)));
  }
}

/// Windows have a fixed pitch, so that a node's neighbours lie at constant offsets. One of this
/// size stays in a core's second-level cache.
inline constexpr int kCpuPitch = 48;
inline constexpr int kCpuWindowWords = kCpuPitch * kCpuPitch * kCpuPitch;

/// A zeroed window for each thread.
template <class Cell>
class ThreadWindows {
 public:
  explicit ThreadWindows(Device& device)
      : cells_(device, std::int64_t{kCpuWindowWords} * cpu_threads()) {
    device.clear(cells_.data(), cells_.bytes());
  }

  static std::uint64_t bytes(const Problem& /*problem*/) {
    return sizeof(Cell) * kCpuWindowWords * cpu_threads();
  }

  [[nodiscard]] Cell* mine() const {
    return cells_.data() + std::int64_t{kCpuWindowWords} * omp_get_thread_num();
  }

 private:
  Buffer<Cell> cells_;
};

/// Calls visit(patch) for each patch, in parallel.
template <class Visit>
void for_each_patch(const Patches& patches, Visit visit) {
  // Runs of neighbouring patches keep a thread's mesh in its cache, and away from other threads'.
  const std::int64_t run = 1 + patches.count() / (16 * std::int64_t{omp_get_max_threads()});
#pragma omp parallel for schedule(dynamic, run)
  for (std::int64_t i = 0; i < patches.count(); ++i) visit(patches.data()[i]);
}

}  // namespace gpusim
