#include "kernels/backend/for_each.cuh"
#include "kernels/stages/registry.hpp"
#include "kernels/stages/reset/array_reset.cuh"

namespace gpusim {

#ifdef __CUDACC__
namespace {

constexpr int kRowsPerBlock = 32;

/// Stores one Cells a thread. A warp's stores cover whole blocks of the array's own tiling.
template <class Cells>
__global__ void write_surface(cudaSurfaceObject_t surface, int side, Cells value) {
  const int byte = (blockIdx.x * blockDim.x + threadIdx.x) * sizeof(Cells);
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (byte < side * sizeof(Word) && y < side) surf3Dwrite(value, surface, byte, y, blockIdx.z);
}

template <class Cells>
void fill(cudaSurfaceObject_t surface, const MeshGeometry& mesh, Cells value) {
  const int side = mesh.side;
  constexpr int kStoresPerRow = 16;
  const dim3 blocks(blocks_for(side * sizeof(Word) / sizeof(Cells), kStoresPerRow),
                    blocks_for(side, kRowsPerBlock), mesh.planes);
  write_surface<<<blocks, dim3(kStoresPerRow, kRowsPerBlock)>>>(surface, side, value);
  check_launch();
}

struct RowBits {
  DensityField field;

  GPUSIM_HD std::uint64_t operator()(std::int64_t row) const {
    const int side = field.mesh.side;
    const int x = field.mesh.wrap(field.mesh.first_plane + row / side);
    Word bits = 0;
    for (int z = 0; z < side; ++z) bits |= field.low_word(x, row % side, z);
    return bits;
  }
};

class SurfaceReset final : public ArrayReset {
 public:
  explicit SurfaceReset(const StageContext& context)
      : ArrayReset(context), mesh_(context.problem.mesh), wide_(wide_stores_work(context)) {}

 private:
  /// CUDA does not promise that a 16-byte store reaches four 4-byte cells, so try it on this array.
  bool wide_stores_work(const StageContext& context) const {
    if (mesh_.side % 4 != 0) return false;
    fill_cells(array().surface(), mesh_, ~Word{0});
    fill(array().surface(), mesh_, uint4{});
    const DensityField field{
        .mesh = context.problem.mesh, .surface = array().surface(), .carries = {}};
    return sum_each(context.device, std::int64_t{mesh_.planes} * mesh_.side, RowBits{field}) == 0;
  }

  void clear(const CudaArray<Word>& density) override {
    wide_ ? fill(density.surface(), mesh_, uint4{}) : fill_cells(density.surface(), mesh_, 0);
  }

  MeshGeometry mesh_;
  bool wide_;
};

}  // namespace

void fill_cells(cudaSurfaceObject_t surface, const MeshGeometry& mesh, Word value) {
  fill(surface, mesh, value);
}
#endif

static const Registration surface_registration(
    {.stage = ResetStage::kKey,
     .name = "surface",
     .description = "the density is a 3D cudaArray, cleared by surface writes",
     .devices = Devices::gpu,
     .cpu_counterpart = "memset",
     .extra_bytes = mesh_sized_bytes<1>,
     .make = GPUSIM_GPU_STAGE(SurfaceReset)});

}  // namespace gpusim
