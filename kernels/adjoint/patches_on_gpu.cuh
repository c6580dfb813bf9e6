#pragma once

#include <type_traits>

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

/// The sums of CIC's or TSC's shares, row by row.
template <int Order>
struct SumRows : GatherWindow<Order> {
  __device__ SumRows(const CellBox& box, const MeshGeometry& mesh, int capacity)
      : GatherWindow<Order>(box, mesh, capacity, 1) {}

  __device__ static Int3 start_turns(const Int3& /*first*/) { return {}; }

  /// Calls add(node, sum) for each that is not zero.
  template <class Add>
  __device__ void for_each_sum(const Word* cells, Add add) const {
    tiled_deposit::for_each_filled_cell(*this, cells, add);
  }
};

/// PCS's, laid out as its masses are. Each lane goes round its cloud from another bank, so lanes
/// meet only in the arms along x and y, and there in pairs.
struct SumColumns : ColumnLayout<GatherWindow<4>> {
  __device__ SumColumns(const CellBox& box, const MeshGeometry& mesh, int capacity)
      : ColumnLayout(box, mesh, capacity) {}

  /// For a cloud whose first node has that place in the window.
  __device__ static Int3 start_turns(const Int3& first) {
    const auto lane = static_cast<int>(threadIdx.x);
    return {(lane / 4 - first.x) & 3, (lane - first.y) & 3, (lane / 16 - first.z) & 1};
  }

  template <class Add>
  __device__ void for_each_sum(const Word* cells, Add add) const {
    for_each_quad(cells, [&](int x, int z) {
      return [&, x, z](int j, Record<4> sums) {
        repeat<4>([&](int n) {
          if (sums.word[n] != 0) add(Int3{x, node(0, j + n, 0).y, z}, sums.word[n]);
        });
      };
    });
  }
};

/// Shared memory has quick atomics only for 32 bits, so the rare carries go straight to the mesh.
/// Returns false, and does nothing, if the window lacks a node.
template <int Order, class Sums>
__device__ __forceinline__ bool deposit_in_window(const DepositForce<Order>& pass,
                                                  const Cloud<Order>& cloud, const Vec3& adjoint,
                                                  const Sums& window, Word* cells) {
  const Int3 at = window.place(cloud.first());
  if (!window.has_span_at(at)) return false;
  const Int3 first{at.x + 1, at.y + 1, at.z + 1};
  const CloudTurns<Order> turns(cloud, Sums::start_turns(first));
  spread_force<Loops::unrolled>(turns, pass.in_units(adjoint), [&](int i, int j, const auto& line) {
    const int x = turns.x.node(i), y = turns.y.node(j);
    Word* row = cells + window.offset(first.x + x, first.y + y, 0);
    Word wraps[Order + 2], any = 0;  // In their signs. A line's atomics are all in flight at once.
    line.for_each([&](int k, std::int32_t share) {
      const auto term = static_cast<Word>(share);
      const Word before = atomicAdd(row + window.offset(0, 0, first.z + turns.z.node(k)), term);
      const Word after = before + term;
      any |= wraps[k + 1] = (before ^ after) & (term ^ after);
    });
    if (__builtin_expect(static_cast<std::int32_t>(any) >= 0, 1)) return;
    line.for_each([&](int k, std::int32_t share) {
      if (static_cast<std::int32_t>(wraps[k + 1]) < 0)
        carry(pass, cloud.first(), {x, y, turns.z.node(k)}, share);
    });
  });
  return true;
}

template <int Order, int Threads>
__global__ void __launch_bounds__(Threads, kBlocksPerSm)
    deposit_patches(const __grid_constant__ DepositForce<Order> pass, const Patch* patches,
                    int capacity) {
  extern __shared__ float4 adjoint_window[];
  Word* cells = reinterpret_cast<Word*>(adjoint_window);
  const Patch patch = patches[blockIdx.x];
  SlotReader<DepositForce<Order>, Order> reader(pass, patch);
  const std::conditional_t<Order == 4, SumColumns, SumRows<Order>> window(patch.box, pass.mesh,
                                                                          capacity);
  for (int quad = threadIdx.x; 4 * quad < window.words(); quad += blockDim.x)
    adjoint_window[quad] = {};
  __syncthreads();

  reader.for_each(
      [&](std::uint32_t slot, const PositionAndAdjoint& particle) {
        const auto cloud = cloud_at<Order>(pass.particles, slot, particle.position, pass.mesh);
        return deposit_in_window(pass, cloud, particle.adjoint, window, cells);
      },
      [&](std::uint32_t slot, const PositionAndAdjoint& particle) {
        deposit_stray(pass, slot, particle);
      });
  __syncthreads();

  window.for_each_sum(
      cells, [&](Int3 node, Word sum) { pass.add_to_mesh(node, static_cast<std::int32_t>(sum)); });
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
  constexpr int kThreads = Order == 4 ? 384 : 512;  // PCS's turns need more registers.
  const int capacity = window_capacity(kBlocksPerSm);
  prepare_kernel(deposit_patches<Order, kThreads>, capacity * sizeof(Word));
  deposit_patches<Order, kThreads>
      <<<patches.count(), kThreads, capacity * sizeof(Word)>>>(pass, patches.data(), capacity);
  check_launch();
}

}  // namespace gpusim::adjoint::on_gpu
