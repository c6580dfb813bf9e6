#pragma once

#include <cuda_pipeline.h>

#include "kernels/stages/gather/bank_batch.cuh"
#include "kernels/state/patch_box.cuh"
#include "kernels/state/workspace.hpp"

namespace gpusim::tiled_gather {

inline constexpr int kBlocksPerSm = 2;

/// The widest cloud reads 160 nodes, and spills unless a thread has twice the registers.
constexpr int most_threads(int order) { return order == 4 ? kFewestThreads : 512; }

template <int Words, class W>
__device__ void start_window_copy(const W& window, const LinearPotential& potential, float* cells) {
  const Int3 size = window.size();
  const SmallDivisor by_row(size.z);
  const SmallDivisor by_plane(size.y);
  for (int word = Words * threadIdx.x; word < window.words(); word += Words * blockDim.x) {
    const int row = by_row.divide(word);
    const int plane = by_plane.divide(row);
    const Int3 node = window.node(plane, row - plane * size.y, word - row * size.z);
    __pipeline_memcpy_async(&cells[word],
                            &potential.words[potential.mesh.index(node.x, node.y, node.z)],
                            Words * sizeof(float));
  }
}

/// Starts the copy of a box's window into `cells`.
template <int Order>
__device__ GatherWindow<Order> fetch_window(const CellBox& box, const LinearPotential& potential,
                                            int capacity, float* cells) {
  const MeshGeometry& mesh = potential.mesh;
  const bool by_quads = mesh.side % 4 == 0 && mesh.pitch % 4 == 0;
  const GatherWindow<Order> window(box, mesh, capacity, by_quads ? 4 : 2);
  by_quads ? start_window_copy<4>(window, potential, cells)
           : start_window_copy<2>(window, potential, cells);
  __pipeline_commit();
  return window;
}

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

__device__ inline void kick_and_drift(Particle& particle, const Vec3& force,
                                      const KickDrift& update, const MeshGeometry& mesh) {
  update.apply(particle, force, mesh);
}

/// Copies a patch's window of the potential, pushes its particles, and notes where they end up.
template <class Particles, int Order>
__global__ void __launch_bounds__(most_threads(Order), kBlocksPerSm)
    push_patches(Particles particles, Patch* patches,
                 const __grid_constant__ LinearPotential potential, KickDrift update,
                 int capacity) {
  extern __shared__ float4 window_quads[];
  float* cells = reinterpret_cast<float*>(window_quads);
  const MeshGeometry& mesh = potential.mesh;
  const Patch patch = patches[blockIdx.x];
  SlotReader<Particles, Order> reader(particles, patch);

  const GatherWindow<Order> window = fetch_window<Order>(patch.box, potential, capacity, cells);
  BoxFinder finder(patch.box.centre(mesh));
  __pipeline_wait_prior(0);
  __syncthreads();

  const auto push = [&](std::uint32_t slot, auto particle, const Vec3& force,
                        bool is_native = true) {
    kick_and_drift(particle, force, update, mesh);
    particles.store_motion(slot, particle);
    if (is_native) finder.add(particle.position, mesh);
  };
  reader.for_each(
      [&](std::uint32_t slot, const auto& particle) {
        const Cloud<Order> cloud = cloud_of<Order>(particle, mesh);
        const int first = window.locate(cloud.first());
        if (first < 0) return false;
        push(slot, particle, cloud_force(cloud, [&](int i, int j, int k) {
               return cells[first + window.offset(i, j, k)];
             }));
        return true;
      },
      [&](std::uint32_t slot, const auto& particle) {
        const Cloud<Order> cloud = cloud_of<Order>(particle, mesh);
        push(slot, particle, stray_force(cloud, potential), patch.box.holds(cloud.first(), mesh));
      });
  store_block_box<Order>(finder, mesh, patches[blockIdx.x].box);
}

/// The same for wide clouds, which are dealt to the lanes by bank.
template <class Particles, int Order>
__global__ void __launch_bounds__(most_threads(Order), kBlocksPerSm)
    push_batches(Particles particles, Patch* patches,
                 const __grid_constant__ LinearPotential potential, KickDrift update,
                 int capacity) {
  extern __shared__ float4 window_quads[];
  __shared__ BankBatch batch;
  float* cells = reinterpret_cast<float*>(window_quads);
  const MeshGeometry& mesh = potential.mesh;
  const Patch patch = patches[blockIdx.x];
  if (patch.begin == patch.end) return;

  const GatherWindow<Order> window = fetch_window<Order>(patch.box, potential, capacity, cells);
  BoxFinder finder(patch.box.centre(mesh));
  batch.clear();
  __syncthreads();

  constexpr int kThreads = most_threads(Order);
  constexpr int kEach = BankBatch::kItems / kThreads;
  auto& [x, y, z] = batch.values;  // A cloud's place, and then its force.
  unsigned long long strays = 0;   // A bit for each of the thread's particles.
  BankBatch::for_each_turn(patch, [&](const BankBatch::Turn& turn) {
    const auto slot_of = [&](int i) { return turn.begin + threadIdx.x + i * kThreads; };
    const auto is_own = [&](int i) { return slot_of(i) >= patch.begin && slot_of(i) < patch.end; };
    decltype(particles.load(0)) loaded[kEach];
    const auto load = [&] {
      repeat<kEach>(
          [&](int i) { loaded[i] = particles.load(is_own(i) ? slot_of(i) : patch.begin); });
    };
    load();
    unsigned dealt = 0;
    repeat<kEach>([&](int i) {
      if (!is_own(i)) return;
      const Cloud<Order> cloud = cloud_of<Order>(loaded[i], mesh);
      const int first = window.locate(cloud.first());
      if (first < 0) {
        strays |= 1ULL << ((slot_of(i) - patch.begin / kWarpSize * kWarpSize) / kThreads);
        return;
      }
      const int item = threadIdx.x + i * kThreads;
      x[item] = cloud.x.past, y[item] = cloud.y.past, z[item] = cloud.z.past;
      batch.add(turn, item, first);
      dealt |= 1U << i;
    });
    __pipeline_wait_prior(0);
    batch.deal(turn, [&](int item, int first) {
      const Vec3 force =
          cloud_force(cloud_past<Order>({x[item], y[item], z[item]}),
                      [&](int i, int j, int k) { return cells[first + window.offset(i, j, k)]; });
      x[item] = force.x, y[item] = force.y, z[item] = force.z;
    });
    load();
    repeat<kEach>([&](int i) {
      if ((dealt >> i & 1U) == 0) return;
      const int item = threadIdx.x + i * kThreads;
      kick_and_drift(loaded[i], {x[item], y[item], z[item]}, update, mesh);
      particles.store_motion(slot_of(i), loaded[i]);
      finder.add(loaded[i].position, mesh);
    });
  });
  for (; strays != 0; strays &= strays - 1) {
    const std::uint32_t slot =
        patch.begin / kWarpSize * kWarpSize + (__ffsll(strays) - 1) * kThreads + threadIdx.x;
    auto particle = particles.load(slot);
    const Cloud<Order> cloud = cloud_of<Order>(particle, mesh);
    kick_and_drift(particle, stray_force(cloud, potential), update, mesh);
    particles.store_motion(slot, particle);
    if (patch.box.holds(cloud.first(), mesh)) finder.add(particle.position, mesh);
  }
  store_block_box<Order>(finder, mesh, patches[blockIdx.x].box);
}

struct Block {
  bool deals = false;  ///< In batches.
  int threads = 0;
  int capacity = 0;  ///< The words that its window may take.
};

template <class Particles, int Order>
Block prepare(const Problem& problem) {
  if constexpr (Order > 2) {
    if (2 * problem.count > problem.mesh.stored_cells()) {
      const int capacity = window_capacity(kBlocksPerSm, sizeof(BankBatch));
      prepare_kernel(push_batches<Particles, Order>, capacity * sizeof(float));
      return {true, most_threads(Order), capacity};
    }
  }
  // With few particles to a tile, more and smaller blocks overlap their copies better.
  const int threads =
      2 * problem.count <= problem.mesh.stored_cells() ? kFewestThreads : most_threads(Order);
  const int capacity = window_capacity(kBlocksPerSm * most_threads(Order) / threads);
  prepare_kernel(push_patches<Particles, Order>, capacity * sizeof(float));
  return {false, threads, capacity};
}

template <int Order, class Particles>
void run(Workspace& work, const Particles& particles, const KickDrift& update, const Block& block) {
  if (work.patches.count() == 0) return;
  work.patches.update_boxes(work.particles);
  auto kernel = push_patches<Particles, Order>;
  if constexpr (Order > 2) {
    if (block.deals) kernel = push_batches<Particles, Order>;
  }
  kernel<<<work.patches.count(), block.threads, block.capacity * sizeof(float)>>>(
      particles, work.patches.data(), work.potential(), update, block.capacity);
  check_launch();
}

}  // namespace gpusim::tiled_gather
