#include "kernels/adjoint/fields.hpp"
#include "kernels/backend/fold.cuh"
#include "kernels/physics/poisson.hpp"
#include "kernels/physics/shuffle.hpp"

namespace gpusim::adjoint {
namespace {

struct MagnitudeOfValue {
  const float* values;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t index) const {
    return {as_word(fabsf(values[index]))};
  }
};

struct HashOfValue {
  const float* values;

  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t index) const {
    return {scramble(scramble(index) + as_word(values[index]))};
  }
};

struct CopyRows {
  const float* from;
  int from_pitch;
  float* to;
  int to_pitch;
  int side;
  double factor;
  bool adds = false;

  [[nodiscard]] GPUSIM_HD std::int64_t place(std::int64_t index, int pitch) const {
    return index + index / side * (pitch - side);
  }
  [[nodiscard]] GPUSIM_HD float load(std::int64_t index) const {
    return from[place(index, from_pitch)];
  }
  GPUSIM_HD void use(std::int64_t index, float value) const {
    float& word = to[place(index, to_pitch)];
    word = static_cast<float>(adds ? factor * value + word : factor * value);
  }
};

struct WriteContrast {
  DensityField density;
  float mean;
  int pitch;
  float* words;

  [[nodiscard]] GPUSIM_HD float load(std::int64_t index) const {
    const int side = density.mesh.side;
    const auto row = static_cast<int>(index / side);
    const int x = row / side, y = row % side, z = static_cast<int>(index % side);
    return with_carries(mass_excess(density.low_word(x, y, z), mean), density.high_word(x, y, z));
  }
  GPUSIM_HD void use(std::int64_t index, float excess) const {
    words[index + index / density.mesh.side * (pitch - density.mesh.side)] = excess / mean;
  }
};

}  // namespace

float largest_value(const FoldScratch& fold_scratch, const float* cube, std::int64_t count) {
  return as_float(fold_words<Fold::maximum>(fold_scratch, count, MagnitudeOfValue{cube})[0]);
}

std::uint64_t hash_values(const FoldScratch& fold_scratch, const float* cube, std::int64_t count) {
  return fold_words<Fold::sum>(fold_scratch, count, HashOfValue{cube})[0];
}

void copy_to_mesh(Device& device, const float* cube, double factor, const MeshGeometry& mesh,
                  float* words) {
  stream_each(device, mesh.cells(),
              CopyRows{cube, mesh.side, words, mesh.pitch, mesh.side, factor});
}

void copy_from_mesh(Device& device, const MeshGeometry& mesh, const float* words,
                    const CubeSink& cube) {
  stream_each(
      device, mesh.cells(),
      CopyRows{words, mesh.pitch, cube.values, mesh.side, mesh.side, cube.factor, cube.adds});
}

void write_contrast(Device& device, const DensityField& density, float mean, int pitch,
                    float* words) {
  stream_each(device, density.mesh.cells(), WriteContrast{density, mean, pitch, words});
}

}  // namespace gpusim::adjoint
