#include "kernels/stages/gather/push_particle.cuh"
#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/backend/cuda_array.cuh"
#endif

namespace gpusim {
namespace {

#ifdef __CUDACC__
/// Point-sampled: the hardware's interpolation has 8-bit weights, and would change the answer.
struct TexturePotential {
  cudaTextureObject_t texture;
  MeshGeometry mesh;

  GPUSIM_HD float operator()([[maybe_unused]] int x, [[maybe_unused]] int y,
                             [[maybe_unused]] int z) const {
#ifdef __CUDA_ARCH__
    return tex3D<float>(texture, z + 0.5F, y + 0.5F, mesh.plane(x) + 0.5F);
#else
    std::abort();  // The host has no textures, and this variant is never made for it.
#endif
  }
};

class TextureGather final : public GatherStage {
 public:
  explicit TextureGather(const StageContext& context)
      : array_(context.device, context.problem.mesh) {}

  [[nodiscard]] bool copies_potential() const override { return true; }

  void copy_potential(Workspace& work) override {
    array_.copy_from(work.mesh_floats(), work.problem.mesh.pitch);
  }

  void run(Workspace& work, const KickDrift& update) override {
    push_each_particle(work, TexturePotential{array_.texture(), work.problem.mesh}, update);
  }

 private:
  CudaArray<float> array_;
};
#endif

std::uint64_t array_bytes(const Problem& problem) {
  return problem.mesh.stored_cells() * sizeof(float);
}

const Registration texture_registration(
    {.stage = GatherStage::kKey,
     .name = "texture",
     .description =
         "each particle reads a copy of the potential through a point-sampled 3D texture",
     .devices = Devices::gpu,
     .cpu_counterpart = "global",
     .extra_bytes = array_bytes,
     .make = GPUSIM_GPU_STAGE(TextureGather)});

}  // namespace
}  // namespace gpusim
