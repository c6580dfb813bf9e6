#pragma once

#include "kernels/adjoint/particle_passes.cuh"
#include "kernels/particles/patch_box.cuh"
#include "kernels/particles/window_copy.cuh"
#include "kernels/stages/deposit/tiled_kernel.cuh"

// A block takes a patch, and holds its window in shared memory, as the tiled stages do.

namespace gpusim::adjoint::on_gpu {

inline constexpr int kBlocksPerSm = 2;

/// Fewer where each needs more registers.
template <class Pass>
inline constexpr int kThreadsOf = Pass::kOrder > 2 || Pass::kMoves ? kFewestThreads : 512;

/// The whole warp must call it.
__device__ inline void warp_add_to(Tally* total, Tally tally) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    const auto other = [&](auto own) { return __shfl_xor_sync(kWholeWarp, own, distance); };
    add_to(tally, {other(tally.velocity_sum), other(tally.gain_sum), other(tally.largest_adjoint),
                   other(tally.largest_velocity)});
  }
  if (threadIdx.x % kWarpSize != 0) return;
  atomic_add(total->velocity_sum, tally.velocity_sum);
  atomic_add(total->gain_sum, tally.gain_sum);
  atomicMax(&total->largest_adjoint, tally.largest_adjoint);
  atomicMax(&total->largest_velocity, tally.largest_velocity);
}

template <class Pass, int Threads>
__global__ void __launch_bounds__(Threads, kBlocksPerSm)
    gather_patches(const __grid_constant__ Pass pass, Patch* patches,
                   const __grid_constant__ LinearPotential field, int capacity, Tally* tallies,
                   int tally_count) {
  extern __shared__ float4 adjoint_window[];
  float* cells = reinterpret_cast<float*>(adjoint_window);
  const MeshGeometry& mesh = field.mesh;
  const Patch patch = patches[blockIdx.x];
  SlotReader<Pass, Pass::kOrder> reader(pass, patch);

  const typename Pass::Window window(patch.box, mesh, capacity, copy_words(mesh));
  start_window_copy(window, field, cells);
  Notes notes{BoxFinder(patch.box.centre(mesh))};
  finish_window_copy();

  reader.for_each(
      [&](std::uint32_t slot, const auto& particle) {
        return gather_in_window(pass, slot, particle, mesh, window, cells, notes);
      },
      [&](std::uint32_t slot, const auto& particle) {
        gather_stray(pass, slot, particle, field, notes);
      });
  if constexpr (Pass::kMoves) {
    warp_add_to(&tallies[blockIdx.x % tally_count], notes.tally);
    store_block_box<Pass::kOrder>(notes.box, mesh, patches[blockIdx.x].box);
  }
}

/// A word of the window has wrapped around, upwards if `share` is positive.
template <int Order>
__device__ __noinline__ void carry(const DepositForce<Order>& pass, Int3 first, Int3 step,
                                   std::int32_t share) {
  pass.add_to_mesh(wrapped_node(first, step.x, step.y, step.z, pass.mesh),
                   (share > 0 ? 1 : -1) * (std::int64_t{1} << 32U));
}

/// Shared memory has quick atomics only for 32 bits, so the rare carries go straight to the mesh.
template <int Order, int Threads>
__global__ void __launch_bounds__(Threads, kBlocksPerSm)
    deposit_patches(const __grid_constant__ DepositForce<Order> pass, const Patch* patches,
                    int capacity) {
  extern __shared__ float4 adjoint_window[];
  Word* cells = reinterpret_cast<Word*>(adjoint_window);
  const Patch patch = patches[blockIdx.x];
  SlotReader<DepositForce<Order>, Order> reader(pass, patch);
  const GatherWindow<Order> window(patch.box, pass.mesh, capacity, 1);
  for (int quad = threadIdx.x; 4 * quad < window.words(); quad += blockDim.x)
    adjoint_window[quad] = {};
  __syncthreads();

  reader.for_each(
      [&](std::uint32_t slot, const PositionAndAdjoint& particle) {
        const auto cloud = cloud_at<Order>(pass.particles, slot, particle.position, pass.mesh);
        const int first = window.locate(cloud.first());
        if (first < 0) return false;
        pass.template use<Loops::unrolled>(
            particle, cloud, [&](int i, int j, int k, std::int32_t share) {
              const auto term = static_cast<Word>(share);
              const Word before = atomicAdd(&cells[first + window.offset(i, j, k)], term);
              const Word after = before + term;
              if (static_cast<std::int32_t>((before ^ after) & (term ^ after)) < 0)
                carry(pass, cloud.first(), {i, j, k}, share);
            });
        return true;
      },
      [&](std::uint32_t slot, const PositionAndAdjoint& particle) {
        deposit_stray(pass, slot, particle);
      });
  __syncthreads();

  tiled_deposit::for_each_filled_cell(window, cells, [&](Int3 node, Word sum) {
    pass.add_to_mesh(node, static_cast<std::int32_t>(sum));
  });
}

template <class Pass>
void gather(const Pass& pass, Patches& patches, const LinearPotential& field,
            const Buffer<Tally>& tallies) {
  constexpr int kThreads = kThreadsOf<Pass>;
  const int capacity = window_capacity(kBlocksPerSm);
  prepare_kernel(gather_patches<Pass, kThreads>, capacity * sizeof(float));
  gather_patches<Pass, kThreads><<<patches.count(), kThreads, capacity * sizeof(float)>>>(
      pass, patches.data(), field, capacity, tallies.data(), static_cast<int>(tallies.size()));
  check_launch();
}

template <int Order>
void deposit_force(const DepositForce<Order>& pass, const Patches& patches) {
  constexpr int kThreads = 512;
  const int capacity = window_capacity(kBlocksPerSm);
  prepare_kernel(deposit_patches<Order, kThreads>, capacity * sizeof(Word));
  deposit_patches<Order, kThreads>
      <<<patches.count(), kThreads, capacity * sizeof(Word)>>>(pass, patches.data(), capacity);
  check_launch();
}

}  // namespace gpusim::adjoint::on_gpu
