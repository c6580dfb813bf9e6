#include "kernels/backend/fftw_plan.hpp"
#include "kernels/backend/plane_fft.hpp"

#ifdef __CUDACC__
#include <algorithm>

#include "kernels/backend/cufft_plan.cuh"
#endif

namespace gpusim {
namespace {

class CpuPlaneFft final : public PlaneFft {
 public:
  CpuPlaneFft(const MeshGeometry& mesh, float* values)
      : mesh_(mesh),
        planes_(mesh, values),
        forward_(plan_fftw_columns(mesh, mesh.pitch, values, FFTW_FORWARD)),
        inverse_(plan_fftw_columns(mesh, mesh.pitch, values, FFTW_BACKWARD)) {}

  void transform_planes(float* values, FftWay way) const override {
#pragma omp parallel for schedule(static)
    for (std::int64_t i = 0; i < mesh_.planes; ++i) {
      float* plane = values + i * mesh_.plane_words();
      way == FftWay::forward ? planes_.forward(plane) : planes_.inverse(plane);
    }
  }

  void transform_rows(float* values, FftWay way) const override {
#pragma omp parallel for schedule(static)
    for (std::int64_t i = 0; i < mesh_.planes; ++i) {
      fftwf_complex* modes = as_modes(values + i * mesh_.plane_words());
      fftwf_execute_dft((way == FftWay::forward ? forward_ : inverse_).get(), modes, modes);
    }
  }

 private:
  MeshGeometry mesh_;
  FftwPlanes planes_;
  FftwPlan forward_;
  FftwPlan inverse_;
};

#ifdef __CUDACC__
/// As many planes as stay in the L2 cache between the two passes, and divide the slab.
int planes_at_once(const Device& device, const MeshGeometry& mesh) {
  const std::int64_t fitting = device.cache_bytes() / 3 / (mesh.plane_words() * sizeof(float));
  int planes = has_large_factor(mesh.side) ? 1 : std::min<std::int64_t>(fitting, mesh.planes);
  while (planes > 1 && mesh.planes % planes != 0) --planes;
  return std::max(planes, 1);
}

class GpuPlaneFft final : public PlaneFft {
 public:
  GpuPlaneFft(Device& device, const MeshGeometry& mesh)
      : mesh_(mesh),
        batch_(planes_at_once(device, mesh)),
        forward_(mesh, 2, batch_, CUFFT_R2C),
        inverse_(mesh, 2, batch_, CUFFT_C2R),
        rows_(mesh, mesh.pitch),
        work_(device,
              std::max({forward_.work_bytes(), inverse_.work_bytes(), rows_.work_bytes()})) {}

  void transform_planes(float* values, FftWay way) const override {
    for (std::int64_t i = 0; i < mesh_.planes; i += batch_) {
      (way == FftWay::forward ? forward_ : inverse_)
          .run(values + i * mesh_.plane_words(), work_.data());
    }
  }

  void transform_rows(float* values, FftWay way) const override {
    for (std::int64_t i = 0; i < mesh_.planes; ++i) {
      rows_.run(values + i * mesh_.plane_words(), work_.data(),
                way == FftWay::forward ? CUFFT_FORWARD : CUFFT_INVERSE);
    }
  }

 private:
  MeshGeometry mesh_;
  int batch_;
  CufftPlan forward_;
  CufftPlan inverse_;
  CufftPlan rows_;
  Buffer<char> work_;
};
#endif

}  // namespace

std::unique_ptr<PlaneFft> make_plane_fft([[maybe_unused]] Device& device, const MeshGeometry& mesh,
                                         float* values) {
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) return std::make_unique<GpuPlaneFft>(device, mesh);
#endif
  return std::make_unique<CpuPlaneFft>(mesh, values);
}

}  // namespace gpusim
