#include "kernels/stages/gather/compact_tiles.hpp"

#ifdef __CUDACC__
#include "kernels/particles/encode_blocks.cuh"
#include "kernels/particles/tile_parts.cuh"
#include "kernels/stages/gather/tiled_kernel.cuh"

namespace gpusim::compact_tiles {

using block_encoding::kEach;
using block_encoding::kSites;

/// Each team of threads takes one block of the tile after another.
constexpr int kTeam = block_encoding::kThreads, kTeams = 2;
static_assert(kTeam == kPartSites);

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
  const unsigned team = threadIdx.x / kTeam, thread = threadIdx.x % kTeam;
  TeamMemory& memory = of_team[team];
  const MeshGeometry& mesh = potential.mesh;
  const CompactParticles& particles = at.particles;
  const CellBox box = patches[blockIdx.x].box;
  const TilePart* parts = share_parts(at);
  const unsigned blocks = at.section.tile_blocks();
  const PartSite own(particles, thread), ahead(particles, kEach * thread % kPartSites);
  const auto prefetch = [&](unsigned number) {
    if (number >= blocks) return;
    const TilePart& part = parts[number * kPartsOfBlock + kEach * thread / kPartSites];
    if (!kWhole && !part.has(ahead)) return;
    Word* first = part.first_word(particles, ahead);
    repeat<Width>([&](int member) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(
          __cvta_generic_to_global(&particles.word(first, member))));
    });
  };

  prefetch(team);
  const BrickWindow<1> window(box, potential, capacity);
  BoxFinder finder(box.centre(mesh));
  __pipeline_wait_prior(0);
  __syncthreads();

#pragma unroll 1
  for (unsigned number = team; number < blocks; number += kTeams) {
    prefetch(number + kTeams);
    const TilePart* block = parts + number * kPartsOfBlock;
    const auto value = [&](int component, int i) -> float& {
      return memory.values[component][thread + i * kTeam];
    };
    // A thread without a site takes the block's first again.
    const auto load = [&](int i) {
      const bool has_site = kWhole || block[i].has(own);
      const TilePart part = block[has_site ? i : 0];
      const PartSite site = has_site ? own : PartSite{};
      const Six<float> values =
          particles.values(part.scales(), particles.codes(part.first_word(particles, site), Width));
      repeat<3>([&](int axis) { value(axis, i) = values.of[axis]; });
      return part.particle(particles, site, values);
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

    Six<float> values[kEach];
    repeat<6 * kEach>([&](int n) { values[n / 6].of[n % 6] = value(n % 6, n / 6); });
    block_encoding::rescale_as_team(particles, block->scales(), kAllSix, values, thread,
                                    memory.spans,
                                    [&] { team == 0 ? wait_for_team<0>() : wait_for_team<1>(); });
    repeat<kEach>([&](int i) {
      if (!kWhole && !block[i].has(own)) return;
      block_encoding::store(particles, Width, block[i].first_word(particles, own), kAllSix,
                            values[i], memory.spans.roundings);
    });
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
  int capacity_ = window_capacity(tiled_gather::kBlocksPerSm,
                                  kTeams * sizeof(TeamMemory) + kMostParts * sizeof(TilePart));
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
