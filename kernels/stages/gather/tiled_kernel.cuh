#pragma once

#include <type_traits>

#include "kernels/particles/brick_window.cuh"
#include "kernels/particles/patch_box.cuh"
#include "kernels/particles/workspace.hpp"
#include "kernels/stages/gather/bank_batch.cuh"

namespace gpusim::tiled_gather {

inline constexpr int kBlocksPerSm = 2;

template <class Particles>
constexpr bool kHasWidePositions = sizeof(typename Particles::Position) > sizeof(Vec3);

/// The widest cloud reads 160 nodes, and spills unless a thread has twice the registers. Wide
/// positions need a quarter more.
template <class Particles, int Order>
constexpr int kMostThreads = Order == 4                     ? kFewestThreads
                             : kHasWidePositions<Particles> ? 384
                                                            : 512;

/// The potential around a patch of CIC or TSC clouds, row by row in shared memory.
template <int Order>
class PackedWindow : GatherWindow<Order> {
 public:
  /// The copy is only started.
  __device__ PackedWindow(const CellBox& box, const LinearPotential& potential, int capacity)
      : GatherWindow<Order>(box, potential.mesh, capacity, copy_words(potential.mesh)) {
    start_window_copy<GatherWindow<Order>>(*this, potential, cells());
  }

  /// The word at which a cloud starts, or -1 for a stray.
  [[nodiscard]] __device__ int locate(const Cloud<Order>& cloud) const {
    return GatherWindow<Order>::locate(cloud.first());
  }

  [[nodiscard]] __device__ Vec3 force(const Cloud<Order>& cloud, int first) const {
    return cloud_force(cloud,
                       [&](int i, int j, int k) { return cells()[first + this->offset(i, j, k)]; });
  }

 private:
  __device__ static float* cells() {
    extern __shared__ float4 window_quads[];
    return reinterpret_cast<float*>(window_quads);
  }
};

/// Out of line, so that all its loads can be in flight at once at no cost to the main loop.
template <int Order>
__device__ __noinline__ Vec3 stray_force(Cloud<Order> cloud, const LinearPotential& potential) {
  const MeshGeometry& mesh = potential.mesh;
  const WrappedNodes<Order + 2> nodes(cloud.first(), -1, mesh);
  const float* planes[Order + 2];
  repeat<Order + 2>([&](int i) { planes[i] = potential.words + mesh.index(nodes.x[i], 0, 0); });
  return cloud_force(cloud, [&](int i, int j, int k) {
    return __ldg(planes[i + 1] + (nodes.y[j + 1] * mesh.pitch + nodes.z[k + 1]));
  });
}

/// A block's patch, with its window of the potential. It notes where the particles end up.
template <class Particles, int Order>
class PatchPusher {
 public:
  /// The copy of the window is only started.
  __device__ PatchPusher(const Particles& particles, const Patch& patch,
                         const LinearPotential& potential, const KickDrift& update, int capacity)
      : particles_(particles),
        box_(patch.box),
        potential_(potential),
        update_(update),
        window_(box_, potential, capacity),
        finder_(box_.centre(potential.mesh)) {}

  using Potential = std::conditional_t<Order == 4, BrickWindow<1>, PackedWindow<Order>>;
  [[nodiscard]] __device__ const Potential& window() const { return window_; }

  template <class Loaded>
  __device__ void push(std::uint32_t slot, Loaded particle, const Vec3& force,
                       bool is_native = true) {
    update_.apply(particle, force, potential_.mesh);
    particles_.store_motion(slot, particle);
    if (is_native) finder_.add(in_floats(particle.position), potential_.mesh);
  }

  template <class Loaded>
  __device__ void push_stray(std::uint32_t slot, const Loaded& particle) {
    const Cloud<Order> cloud(particle.position, potential_.mesh);
    push(slot, particle, stray_force(cloud, potential_),
         box_.holds(cloud.first(), potential_.mesh));
  }

  /// The whole block must call it.
  __device__ void store_box(CellBox& box) const {
    store_block_box<Order>(finder_, potential_.mesh, box);
  }

 private:
  const Particles& particles_;
  CellBox box_;
  const LinearPotential& potential_;
  const KickDrift& update_;
  Potential window_;
  BoxFinder finder_;
};

template <class Particles, int Order>
__global__ void __launch_bounds__((kMostThreads<Particles, Order>), kBlocksPerSm)
    push_patches(Particles particles, Patch* patches,
                 const __grid_constant__ LinearPotential potential, KickDrift update,
                 int capacity) {
  const Patch patch = patches[blockIdx.x];
  SlotReader<Particles, Order> reader(particles, patch);
  PatchPusher<Particles, Order> pusher(particles, patch, potential, update, capacity);
  finish_window_copy();

  reader.for_each(
      [&](std::uint32_t slot, const auto& particle) {
        const Cloud<Order> cloud(particle.position, potential.mesh);
        const auto& window = pusher.window();
        if constexpr (Order == 4) {
          if (!window.holds(cloud)) return false;
          pusher.push(slot, particle, window.sheets(cloud).force(cloud));
        } else {
          const int first = window.locate(cloud);
          if (first < 0) return false;
          pusher.push(slot, particle, window.force(cloud, first));
        }
        return true;
      },
      [&](std::uint32_t slot, const auto& particle) { pusher.push_stray(slot, particle); });
  pusher.store_box(patches[blockIdx.x].box);
}

/// A thread holds its share of a batch in registers. Floats leave registers for more.
template <class Particles>
using BatchOf = BankBatch<(kHasWidePositions<Particles> ? 4 : 6) * kFewestThreads>;

/// The same for TSC clouds, which are dealt to the lanes by bank.
template <class Particles, int Order>
__global__ void __launch_bounds__(kFewestThreads, kBlocksPerSm)
    push_batches(Particles particles, Patch* patches,
                 const __grid_constant__ LinearPotential potential, KickDrift update,
                 int capacity) {
  using Batch = BatchOf<Particles>;
  using Loaded = decltype(particles.load(0));
  constexpr int kEach = Batch::kItems / kFewestThreads;
  __shared__ Batch batch;
  const Patch patch = patches[blockIdx.x];
  if (patch.begin == patch.end) return;

  const auto item_of = [](int i) { return threadIdx.x + i * kFewestThreads; };
  const auto is_own = [&](std::uint32_t slot) { return slot >= patch.begin && slot < patch.end; };
  const auto load = [&](std::uint32_t slot) {
    return particles.load(is_own(slot) ? slot : patch.begin);
  };
  // Positions are loaded a batch ahead, and velocities while the forces are found.
  Loaded ahead[kEach];
  const std::uint32_t start = Batch::start_of(patch);
  repeat<kEach>([&](int i) { ahead[i] = load(start + item_of(i)); });
  PatchPusher<Particles, Order> pusher(particles, patch, potential, update, capacity);
  batch.clear();
  __syncthreads();

  auto& [x, y, z] = batch.values;  // A cloud's place, and then its force.
  unsigned long long strays = 0;   // A bit for each of the thread's particles.
  Batch::for_each_turn(patch, [&](const typename Batch::Turn& turn) {
    unsigned dealt = 0;
    repeat<kEach>([&](int i) {
      const int item = item_of(i);
      if (!is_own(turn.begin + item)) return;
      const Cloud<Order> cloud(ahead[i].position, potential.mesh);
      const int first = pusher.window().locate(cloud);
      if (first < 0) {
        strays |= 1ULL << ((turn.begin - start) / kFewestThreads + i);
        return;
      }
      x[item] = cloud.x.past, y[item] = cloud.y.past, z[item] = cloud.z.past;
      batch.add(turn, item, first);
      dealt |= 1U << i;
    });
    Loaded loaded[kEach];
    repeat<kEach>([&](int i) {
      loaded[i] = load(turn.begin + item_of(i));
      loaded[i].position = ahead[i].position;
    });
    __pipeline_wait_prior(0);
    batch.deal(turn, [&](int item, int first) {
      const Vec3 force =
          pusher.window().force(cloud_past<Order>({x[item], y[item], z[item]}), first);
      x[item] = force.x, y[item] = force.y, z[item] = force.z;
    });
    repeat<kEach>([&](int i) { ahead[i] = load(turn.begin + Batch::kItems + item_of(i)); });
    repeat<kEach>([&](int i) {
      const int item = item_of(i);
      if ((dealt >> i & 1U) != 0)
        pusher.push(turn.begin + item, loaded[i], {x[item], y[item], z[item]});
    });
  });
  for (; strays != 0; strays &= strays - 1) {
    const std::uint32_t slot = start + item_of(__ffsll(strays) - 1);
    pusher.push_stray(slot, particles.load(slot));
  }
  pusher.store_box(patches[blockIdx.x].box);
}

struct Block {
  bool deals = false;  ///< In batches.
  int threads = 0;
  int capacity = 0;  ///< The words that its window may take.
};

template <class Particles, int Order>
Block prepare(const Problem& problem) {
  if constexpr (Order == 3) {
    if (2 * problem.count > problem.mesh.stored_cells()) {
      const int capacity = window_capacity(kBlocksPerSm, sizeof(BatchOf<Particles>));
      prepare_kernel(push_batches<Particles, Order>, capacity * sizeof(float));
      return {true, kFewestThreads, capacity};
    }
  }
  // With few particles to a tile, more and smaller blocks overlap their copies better.
  const int threads = 2 * problem.count <= problem.mesh.stored_cells()
                          ? kFewestThreads
                          : kMostThreads<Particles, Order>;
  const int capacity = window_capacity(kBlocksPerSm * kMostThreads<Particles, Order> / threads);
  prepare_kernel(push_patches<Particles, Order>, capacity * sizeof(float));
  return {false, threads, capacity};
}

template <int Order, class Particles>
void run(Workspace& work, const Particles& particles, const KickDrift& update, const Block& block) {
  if (work.patches.count() == 0) return;
  work.patches.update_boxes(work.particles);
  auto kernel = push_patches<Particles, Order>;
  if constexpr (Order == 3) {
    if (block.deals) kernel = push_batches<Particles, Order>;
  }
  kernel<<<work.patches.count(), block.threads, block.capacity * sizeof(float)>>>(
      particles, work.patches.data(), work.potential(), update, block.capacity);
  check_launch();
}

}  // namespace gpusim::tiled_gather
