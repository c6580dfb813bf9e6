#include "kernels/stages/gather/compact_tiles.hpp"

#ifdef __CUDACC__
#include "kernels/particles/encode_blocks.cuh"
#include "kernels/stages/gather/tiled_kernel.cuh"

namespace gpusim::compact_tiles {

using block_encoding::kEach;
using block_encoding::kSites;
using Encoder = block_encoding::Encoder;

/// Each team of threads takes one block of the tile after another.
constexpr int kTeam = block_encoding::kThreads, kTeams = 2;

struct TeamMemory {
  float values[6][kSites];  ///< A thread reads only those that it wrote.
  block_encoding::Spans spans;
};

template <int Team>
__device__ void wait_for_team() {
  asm volatile("barrier.sync %0, %1;" ::"n"(1 + Team), "n"(kTeam) : "memory");
}

/// A particle has `Width` words. kWhole says that no block of the section lacks a site.
template <int Width, bool kWhole>
__global__ void __launch_bounds__(kTeams* kTeam, tiled_gather::kBlocksPerSm)
    push_tiles(const __grid_constant__ CompactPointers at, Patch* patches,
               const __grid_constant__ LinearPotential potential, KickDrift update, int capacity) {
  __shared__ TeamMemory of_team[kTeams];
  const int team = threadIdx.x / kTeam, thread = threadIdx.x % kTeam;
  TeamMemory& memory = of_team[team];
  const MeshGeometry& mesh = potential.mesh;
  const Encoder encoder{at.particles, at.section, kDisplacements | kVelocities};
  const CompactParticles& particles = encoder.particles;
  __builtin_assume(particles.width() == Width);
  const unsigned blocks = encoder.blocks_of_tile();
  const auto block_at = [&](unsigned number) {
    Encoder::Block block = encoder.block(blockIdx.x * blocks + number);
    if (kWhole) block.size = {kBlockSide, kBlockSide, kBlockSide};
    return block;
  };
  const auto prefetch = [&](unsigned number) {
    const Encoder::Block block = block_at(number);
    if (number >= blocks || !block.has(kEach * thread)) return;
    const std::int64_t row = particles.row_of(block.site(kEach * thread));
    repeat<Width>(
        [&](int member) { asm volatile("prefetch.L2 [%0];" ::"l"(&particles.word(row, member))); });
  };

  prefetch(team);
  const BrickWindow<1> window(patches[blockIdx.x].box, potential, capacity);
  BoxFinder finder(patches[blockIdx.x].box.centre(mesh));
  __pipeline_wait_prior(0);
  __syncthreads();

#pragma unroll 1
  for (unsigned number = team; number < blocks; number += kTeams) {
    if (number + kTeams < blocks) prefetch(number + kTeams);
    const Encoder::Block block = block_at(number);
    const auto value = [&](int component, int i) -> float& {
      return memory.values[component][thread + i * kTeam];
    };
    const auto load = [&](int i) {
      const int item = kWhole ? thread + i * kTeam : block.item_of(thread, i);
      const Six<float> values = encoder.values(block, item);
      const auto along = [&](int axis) {
        value(axis, i) = values.of[axis];
        return particles.coordinate(block.site(item), axis, values.of[axis]);
      };
      return Particle{
          {along(0), along(1), along(2)}, {values.of[3], values.of[4], values.of[5]}, 0, 0};
    };
    const auto kick = [&](int i, const Particle& particle, const Vec3& force) {
      const Vec3 velocity = update.kicked(particle.velocity, force);
      repeat<3>([&](int axis) { value(3 + axis, i) = velocity[axis]; });
      finder.add(drifted(particle.position, velocity, update.drift + update.next_drift), mesh);
    };

    unsigned strays = 0;
#pragma unroll 1
    for (int i = 0; i < kEach; ++i) {
      const Particle particle = load(i);
      const Cloud<4> cloud(particle.position, mesh);
      if (window.holds(cloud)) {
        kick(i, particle, window.sheets(cloud).force(cloud));
      } else {
        strays |= 1U << i;
      }
    }
    for (; strays != 0; strays &= strays - 1) {
      const int i = __ffs(strays) - 1;
      const Particle particle = load(i);
      kick(i, particle, tiled_gather::stray_force(Cloud<4>(particle.position, mesh), potential));
    }
    __syncwarp();

    block_encoding::encode_as_team(
        encoder, block, thread, memory.spans,
        [&](int i, int /*item*/) {
          Six<float> values{};
          repeat<6>([&](int component) { values.of[component] = value(component, i); });
          return values;
        },
        [&] { team == 0 ? wait_for_team<0>() : wait_for_team<1>(); });
  }
  store_block_box<4>(finder, mesh, patches[blockIdx.x].box);
}

class EncodingGather final : public GatherStage {
 public:
  EncodingGather() {
    for (const auto kernel :
         {push_tiles<3, true>, push_tiles<3, false>, push_tiles<2, true>, push_tiles<2, false>})
      prepare_kernel(kernel, capacity_ * sizeof(float));
  }

  void run(Workspace& work, const KickDrift& update) override {
    work.patches.update_boxes(work.particles);
    const CompactPointers at = work.particles.pointers().compact;
    const Int3& tile = at.section.tile;
    const bool is_whole = (tile.x | tile.y | tile.z) % kBlockSide == 0;
    const auto kernel = at.particles.width() == 3
                            ? (is_whole ? push_tiles<3, true> : push_tiles<3, false>)
                            : (is_whole ? push_tiles<2, true> : push_tiles<2, false>);
    kernel<<<at.section.tiles, kTeams * kTeam, capacity_ * sizeof(float)>>>(
        at, work.patches.data(), work.potential(), update, capacity_);
    check_launch();
  }

 private:
  int capacity_ = window_capacity(tiled_gather::kBlocksPerSm, kTeams * sizeof(TeamMemory));
};

}  // namespace gpusim::compact_tiles
#endif

namespace gpusim {

std::unique_ptr<GatherStage> make_encoding_gather() {
#ifdef __CUDACC__
  return std::make_unique<compact_tiles::EncodingGather>();
#else
  return nullptr;
#endif
}

}  // namespace gpusim
