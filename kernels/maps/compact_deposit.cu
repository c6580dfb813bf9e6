#include "kernels/backend/for_each.cuh"
#include "kernels/maps/add_to_window.cuh"
#include "kernels/maps/compact_deposit.hpp"
#include "kernels/maps/tile_deposit.hpp"
#include "kernels/particles/lattice_sections.hpp"

#ifdef __CUDACC__
#include "kernels/particles/patch_box.cuh"
#endif

namespace gpusim {
namespace compact_deposit {

constexpr int kOrder = TileDeposit::kOrder;
constexpr int kWindowWords = 11776;
constexpr int kMostSlots = 1024;  ///< Of a tile.

using TileWindow = DepositWindow<kOrder>;

/// Sums a tile's mass in a window that one block or one thread has to itself.
struct Tiles {
  CompactParticles particles;
  LatticeSection section;
  AnyView view;
  ShiftedParticles shifted;
  float mass;
  DensityField field;

  /// Of the leapfrog's velocities, which still lack a kick.
  [[nodiscard]] GPUSIM_HD_OUTLINE float kicked_speed(std::int64_t row) const {
    const ReadoutSource& source = shifted.source;
    const int order = source.forces.order;
    return order == 2   ? source.velocity<2>(view, row).z
           : order == 3 ? source.velocity<3>(view, row).z
                        : source.velocity<4>(view, row).z;
  }

  [[nodiscard]] GPUSIM_HD Vec3 position(std::uint32_t tile, std::uint32_t item) const {
    const Int3 site = section.site(tile * section.tile_slots() + item);
    const std::int64_t row = particles.row_of(site);
    const Particle particle = particles.load(site, row);
    Vec3 at = particle.position;
    if (shifted.along_z != 0) {
      const float speed = shifted.source.kick == 0 ? particle.velocity.z : kicked_speed(row);
      at.z = field.mesh.wrap_coordinate(fmaf(shifted.along_z, speed, at.z));
    }
    const float shift = shifted.shift / field.mesh.cells_per_length;
    return {at.x + shift, at.y + shift, at.z + shift};
  }

  GPUSIM_HD void add_particle(const Vec3& at, const TileWindow& window, Word* cells) const {
    const Cloud<kOrder> cloud(at, field.mesh);
    const int first = is_ordinary_mass(mass) ? window.locate(cloud.first()) : -1;
    if (first < 0) return deposit_any_particle<kOrder>(at, mass, field);
    add_to_window(at, cloud, mass, field, [&](int i, int j, int k) -> Word& {
      return cells[first + window.offset(i, j, k)];
    });
  }

  /// The lines along x of a window's words, from `first` on, `stride` apart.
  GPUSIM_HD void add_to_mesh(const TileWindow& window, const Word* cells, int first,
                             int stride) const {
    const Int3 size = window.size();
    for (int line = first; line < size.y * size.z; line += stride) {
      const int j = line / size.z, k = line - j * size.z;
      for (int i = 0; i < size.x; ++i) {
        const Int3 node = window.node(i, j, k);
        if (const Word sum = cells[window.offset(i, j, k)]) field.add(node.x, node.y, node.z, sum);
      }
    }
  }
};

void deposit_on_cpu(const Tiles& tiles, std::uint32_t tile) {
  const MeshGeometry& mesh = tiles.field.mesh;
  const std::uint32_t count = tiles.section.tile_slots();
  Vec3 positions[kMostSlots];
  BoxFinder finder(tiles.position(tile, 0));
  for (std::uint32_t item = 0; item < count; ++item)
    finder.add(positions[item] = tiles.position(tile, item), mesh);
  const TileWindow window(finder.box<kOrder>(mesh), mesh, kWindowWords, 1);
  Word cells[kWindowWords];
  std::fill_n(cells, window.words(), 0);
  for (std::uint32_t item = 0; item < count; ++item)
    tiles.add_particle(positions[item], window, cells);
  tiles.add_to_mesh(window, cells, 0, 1);
}

#ifdef __CUDACC__
constexpr int kThreads = 256, kEach = kMostSlots / kThreads;

__global__ void __launch_bounds__(kThreads, 4) deposit_on_gpu(const __grid_constant__ Tiles tiles) {
  __shared__ Word cells[kWindowWords];
  __shared__ CellBox box;
  const MeshGeometry& mesh = tiles.field.mesh;
  const std::uint32_t count = tiles.section.tile_slots();
  const auto item_of = [](int i) { return threadIdx.x + i * kThreads; };
  Vec3 positions[kEach];
  BoxFinder finder(tiles.position(blockIdx.x, 0));
  repeat<kEach>([&](int i) {
    positions[i] = tiles.position(blockIdx.x, min(item_of(i), count - 1));
    finder.add(positions[i], mesh);
  });
  store_block_box<kOrder>(finder, mesh, box);
  __syncthreads();
  const TileWindow window(box, mesh, kWindowWords, 1);
  for (int word = threadIdx.x; word < window.words(); word += kThreads) cells[word] = 0;
  __syncthreads();
  repeat<kEach>([&](int i) {
    if (item_of(i) < count) tiles.add_particle(positions[i], window, cells);
  });
  __syncthreads();
  tiles.add_to_mesh(window, cells, threadIdx.x, kThreads);
}
#endif

}  // namespace compact_deposit

void deposit_compact(const ShiftedParticles& particles, float mass, const DensityField& field) {
  const ParticleStore& store = *particles.source.particles;
  const int side = store.format().compact.side;
  const Int3 tile{kBlockSide, kBlockSide, field.mesh.side > side ? kBlockSide : 2 * kBlockSide};
  for (const LatticeSection& section : cut_into_sections(side, {0, side}, tile)) {
    const compact_deposit::Tiles tiles{
        store.pointers().compact.particles, section, store.view(), particles, mass, field};
#ifdef __CUDACC__
    if (store.device().kind() == DeviceKind::gpu) {
      compact_deposit::deposit_on_gpu<<<section.tiles, compact_deposit::kThreads>>>(tiles);
      check_launch();
      continue;
    }
#endif
#pragma omp parallel for schedule(dynamic, 4)
    for (std::uint32_t number = 0; number < section.tiles; ++number)
      compact_deposit::deposit_on_cpu(tiles, number);
  }
}

}  // namespace gpusim
