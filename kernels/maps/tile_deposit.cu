#include <algorithm>

#include "kernels/backend/counting_sort.cuh"
#include "kernels/backend/search.hpp"
#include "kernels/maps/add_to_window.cuh"
#include "kernels/maps/tile_deposit.hpp"
#include "kernels/particles/slot_masses.hpp"

namespace gpusim {
namespace {

constexpr int kOrder = TileDeposit::kOrder;
constexpr int kSide = 16;  // cells

/// A tile's clouds reach from one node before it to, when shifted, three beyond.
constexpr int kWindowSide = kSide + 4;
constexpr int kWindowWords = kWindowSide * kWindowSide * kWindowSide;

/// The list is cut at each tile and at each multiple of this, so that many workers share a halo.
constexpr std::uint32_t kLongestPiece = 16384;

struct Tiling {
  MeshGeometry mesh;
  int per_side;

  explicit Tiling(const MeshGeometry& whole)
      : mesh(whole), per_side((whole.side + kSide - 1) / kSide) {}

  [[nodiscard]] GPUSIM_HD int count() const { return per_side * per_side * per_side; }

  [[nodiscard]] GPUSIM_HD int along(float x) const { return mesh.cell(x) / kSide; }
  [[nodiscard]] GPUSIM_HD std::uint32_t of(const Vec3& position) const {
    return (along(position.x) * per_side + along(position.y)) * per_side + along(position.z);
  }

  [[nodiscard]] GPUSIM_HD Int3 first_node(int tile) const {
    return {tile / per_side / per_side * kSide - 1, tile / per_side % per_side * kSide - 1,
            tile % per_side * kSide - 1};
  }
};

struct SlotsByTile {
  AnyView particles;
  Tiling tiling;
  std::uint32_t* slots;

  [[nodiscard]] GPUSIM_HD Vec3 load(std::int64_t slot) const { return particles.position(slot); }
  [[nodiscard]] GPUSIM_HD std::uint32_t bin(const Vec3& position) const {
    return tiling.of(position);
  }
  GPUSIM_HD void put(std::uint32_t place, std::int64_t slot, const Vec3& /*position*/) const {
    slots[place] = static_cast<std::uint32_t>(slot);
  }
};

struct Piece {
  std::uint32_t begin;
  std::uint32_t end;
  Int3 origin;  ///< The first node of its window, not wrapped.
};

/// Sums a piece's mass in a window that one block or one thread has to itself.
struct PieceDeposit {
  AnyView particles;
  SlotMasses masses;
  Tiling tiling;
  TileDeposit::Arrays arrays;
  float shift;  ///< As a length.
  DensityField field;

  /// First those that start a tile, then those that start at a multiple of kLongestPiece. One is
  /// empty if its window misses the field's planes.
  [[nodiscard]] GPUSIM_HD Piece piece(std::uint32_t index) const {
    const std::uint32_t tiles = tiling.count();
    const bool starts_tile = index < tiles;
    const std::uint32_t multiple = (index - tiles) * kLongestPiece;
    const std::uint32_t tile = starts_tile ? index : range_of(arrays.starts, tiles, multiple);
    const Int3 origin = tiling.first_node(static_cast<int>(tile));
    const MeshGeometry& mesh = field.mesh;
    const int last_plane = (origin.x + kWindowSide - 1 - mesh.first_plane + mesh.side) % mesh.side;
    if (last_plane >= mesh.planes + kWindowSide - 1) return {};
    const std::uint32_t begin = starts_tile ? arrays.starts[index] : multiple;
    const std::uint32_t capacity =
        starts_tile ? (kLongestPiece - begin % kLongestPiece) % kLongestPiece : kLongestPiece;
    const std::uint32_t left = arrays.starts[tile + 1] - begin;
    return {begin, begin + (left < capacity ? left : capacity), origin};
  }

  GPUSIM_HD void add_particle(std::uint32_t listed, const Int3& origin, Word* window) const {
    const std::uint32_t slot = arrays.slots[listed];
    const Vec3 at = particles.position(slot);
    const Vec3 moved{at.x + shift, at.y + shift, at.z + shift};
    const float mass = masses(slot);
    if (mass >= kWideMass) return deposit_any_particle<kOrder>(moved, mass, field);

    const Cloud<kOrder> cloud(moved, field.mesh);
    const int first =
        ((cloud.x.first - origin.x) * kWindowSide + cloud.y.first - origin.y) * kWindowSide +
        cloud.z.first - origin.z;
    add_to_window(moved, cloud, mass, field, [&](int i, int j, int k) -> Word& {
      return window[first + (i * kWindowSide + j) * kWindowSide + k];
    });
  }

  GPUSIM_HD void add_to_mesh(int word, const Int3& origin, Word fixed_mass) const {
    if (fixed_mass == 0) return;
    field.add(field.mesh.wrap(origin.x + word / (kWindowSide * kWindowSide)),
              field.mesh.wrap(origin.y + word / kWindowSide % kWindowSide),
              field.mesh.wrap(origin.z + word % kWindowSide), fixed_mass);
  }
};

#ifdef __CUDACC__
constexpr int kThreads = 512;

__global__ void __launch_bounds__(kThreads, 2)
    deposit_pieces(const __grid_constant__ PieceDeposit work) {
  __shared__ Word window[kWindowWords];
  const Piece piece = work.piece(blockIdx.x);
  if (piece.begin == piece.end) return;
  for (int word = threadIdx.x; word < kWindowWords; word += kThreads) window[word] = 0;
  __syncthreads();
  for (std::uint32_t listed = piece.begin + threadIdx.x; listed < piece.end; listed += kThreads) {
    work.add_particle(listed, piece.origin, window);
  }
  __syncthreads();
  for (int word = threadIdx.x; word < kWindowWords; word += kThreads) {
    work.add_to_mesh(word, piece.origin, window[word]);
  }
}
#endif

void deposit_piece_on_cpu(const PieceDeposit& work, const Piece& piece) {
  if (piece.begin == piece.end) return;
  Word window[kWindowWords] = {};
  for (std::uint32_t listed = piece.begin; listed < piece.end; ++listed) {
    work.add_particle(listed, piece.origin, window);
  }
  for (int word = 0; word < kWindowWords; ++word) {
    work.add_to_mesh(word, piece.origin, window[word]);
  }
}

}  // namespace

TileDeposit::Arrays::Arrays(Scratch& scratch, std::int64_t count, const MeshGeometry& mesh)
    : slots(scratch.take<std::uint32_t>(count)),
      starts(scratch.take<std::uint32_t>(Tiling(mesh).count() + 1)) {}

TileDeposit::TileDeposit(Device& device, const MeshGeometry& mesh, const Arrays& arrays)
    : device_(&device), mesh_(mesh), arrays_(arrays), scan_(device, Tiling(mesh).count()) {}

void TileDeposit::list_by_tile(const AnyView& particles, std::int64_t count) const {
  const Tiling tiling(mesh_);
  counting_sort<Locality::clustered>(*device_, scan_, count,
                                     SlotsByTile{particles, tiling, arrays_.slots}, arrays_.starts,
                                     tiling.count());
}

void TileDeposit::deposit(const AnyView& view, std::int64_t count, MassSource masses, float shift,
                          const DensityField& field) const {
  const PieceDeposit work{view,    SlotMasses(view, masses),       Tiling(mesh_),
                          arrays_, shift / mesh_.cells_per_length, field};
  const auto pieces =
      static_cast<std::uint32_t>(work.tiling.count() + (count + kLongestPiece - 1) / kLongestPiece);
#ifdef __CUDACC__
  if (device_->kind() == DeviceKind::gpu) {
    deposit_pieces<<<pieces, kThreads>>>(work);
    return check_launch();
  }
#endif
#pragma omp parallel for schedule(dynamic, 4)
  for (std::uint32_t index = 0; index < pieces; ++index) {
    deposit_piece_on_cpu(work, work.piece(index));
  }
}

}  // namespace gpusim
