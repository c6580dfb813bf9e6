#include "kernels/backend/fft3d.hpp"
#include "kernels/backend/fftw_plan.hpp"

#ifdef __CUDACC__
#include <algorithm>

#include "kernels/backend/cufft_plan.cuh"
#endif

namespace gpusim {
namespace {

class CpuFft3d final : public Fft3d {
 public:
  CpuFft3d(const MeshGeometry& mesh, float* values)
      : mesh_(mesh),
        planes_(mesh, values),
        forward_(plan_fftw_columns(mesh, mesh.plane_words(), values, FFTW_FORWARD)),
        inverse_(plan_fftw_columns(mesh, mesh.plane_words(), values, FFTW_BACKWARD)) {}

  void forward(float* values) const override {
#pragma omp parallel for schedule(static)
    for (int x = 0; x < mesh_.side; ++x) planes_.forward(values + mesh_.index(x, 0, 0));
    transform_columns(forward_, values);
  }

  void inverse(float* values) const override {
    transform_columns(inverse_, values);
#pragma omp parallel for schedule(static)
    for (int x = 0; x < mesh_.side; ++x) planes_.inverse(values + mesh_.index(x, 0, 0));
  }

 private:
  void transform_columns(const FftwPlan& plan, float* values) const {
#pragma omp parallel for schedule(static)
    for (int y = 0; y < mesh_.side; ++y) {
      fftwf_complex* modes = as_modes(values + mesh_.index(0, y, 0));
      fftwf_execute_dft(plan.get(), modes, modes);
    }
  }

  MeshGeometry mesh_;
  FftwPlanes planes_;
  FftwPlan forward_;
  FftwPlan inverse_;
};

#ifdef __CUDACC__
class GpuFft3d final : public Fft3d {
 public:
  GpuFft3d(Device& device, const MeshGeometry& mesh)
      : forward_(mesh, 3, 1, CUFFT_R2C),
        inverse_(mesh, 3, 1, CUFFT_C2R),
        work_(device, std::max(forward_.work_bytes(), inverse_.work_bytes())) {}

  void forward(float* values) const override { forward_.run(values, work_.data()); }
  void inverse(float* values) const override { inverse_.run(values, work_.data()); }

 private:
  CufftPlan forward_;
  CufftPlan inverse_;
  Buffer<char> work_;
};

/// A plane at a time, so that the work area stays small.
class GpuFftByPlanes final : public Fft3d {
 public:
  GpuFftByPlanes(Device& device, const MeshGeometry& mesh)
      : mesh_(mesh),
        forward_(mesh, 2, 1, CUFFT_R2C),
        inverse_(mesh, 2, 1, CUFFT_C2R),
        columns_(mesh, mesh.plane_words()),
        work_(device,
              std::max({forward_.work_bytes(), inverse_.work_bytes(), columns_.work_bytes()})) {}

  void forward(float* values) const override {
    transform(forward_, values, mesh_.plane_words(), CUFFT_FORWARD);
    transform(columns_, values, mesh_.pitch, CUFFT_FORWARD);
  }

  void inverse(float* values) const override {
    transform(columns_, values, mesh_.pitch, CUFFT_INVERSE);
    transform(inverse_, values, mesh_.plane_words(), CUFFT_INVERSE);
  }

 private:
  void transform(const CufftPlan& plan, float* values, std::int64_t stride, int direction) const {
    for (int i = 0; i < mesh_.side; ++i) plan.run(values + i * stride, work_.data(), direction);
  }

  MeshGeometry mesh_;
  CufftPlan forward_;
  CufftPlan inverse_;
  CufftPlan columns_;
  Buffer<char> work_;
};

/// Whether a transform of the whole mesh would take much memory beside it, which no plan counts.
bool needs_work_area(const MeshGeometry& mesh) {
  if (has_large_factor(mesh.side)) return true;
  const auto is_large = [&](cufftType type) {
    return CufftPlan(mesh, 3, 1, type).work_bytes() > mesh.words() / 16;
  };
  return mesh.words() >> 31U != 0 && (is_large(CUFFT_R2C) || is_large(CUFFT_C2R));
}
#endif

}  // namespace

std::unique_ptr<Fft3d> make_fft3d([[maybe_unused]] Device& device, const MeshGeometry& mesh,
                                  float* values) {
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) {
    if (needs_work_area(mesh)) return std::make_unique<GpuFftByPlanes>(device, mesh);
    return std::make_unique<GpuFft3d>(device, mesh);
  }
#endif
  return std::make_unique<CpuFft3d>(mesh, values);
}

}  // namespace gpusim
