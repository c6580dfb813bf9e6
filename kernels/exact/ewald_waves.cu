#include <cmath>

#include "kernels/backend/for_each.cuh"
#include "kernels/exact/ewald_waves.hpp"

namespace gpusim {
namespace {

constexpr int kRowLength = ExactForces::kMostTargets;

/// A task's sums lie side by side, and fill a CPU's vectors.
constexpr int kSums = 8;

/// Transforms the slowest axis, and makes it the fastest. Three passes restore the axes' order.
template <class Value>
struct TransformAxis {
  const Value* in;
  std::int64_t lines;
  int nodes, waves;
  const double* matrix;  ///< By node, then wave.
  double* out;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::int64_t line = index * kSums / waves, first = index * kSums % waves;
    double sum[kSums] = {};
    for (std::int64_t node = 0; node < nodes; ++node) {
      const auto value = static_cast<double>(in[node * lines + line]);
#ifndef __CUDA_ARCH__
#pragma omp simd
#endif
      for (int i = 0; i < kSums; ++i) sum[i] = fma(value, matrix[node * waves + first + i], sum[i]);
    }
    for (int i = 0; i < kSums; ++i) out[index * kSums + i] = sum[i];
  }
};

/// Turns the modes of the mass into those of minus the potential.
struct ApplyGreen {
  int waves;
  double factor;
  double* modes;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto i = static_cast<int>(index);
    const int x = i / waves / waves / 2, y = i / waves % waves / 2, z = i % waves / 2;
    const int squared = x * x + y * y + z * z;
    modes[i] *= squared == 0 ? 0 : factor / squared;
  }
};

/// The force on some targets from the modes of one wave along x.
struct SumModes {
  const double* modes;
  int waves;
  const double* at_targets;  ///< By axis, wave, value or slope, and target.
  std::int64_t tasks;        ///< For each wave.
  Double3* sums;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::int64_t x = index / tasks, first = index % tasks * kSums;
    const auto values = [&](std::int64_t axis, std::int64_t wave) {
      return at_targets + (axis * waves + wave) * 2 * kRowLength + first;
    };
    Double3 plane[kSums] = {};
    for (int y = 0; y < waves; ++y) {
      double value[kSums] = {}, slope[kSums] = {};
      for (int z = 0; z < waves; ++z) {
        const double mode = modes[(x * waves + y) * waves + z];
        const double* along = values(2, z);
#ifndef __CUDA_ARCH__
#pragma omp simd
#endif
        for (int i = 0; i < kSums; ++i) {
          value[i] = fma(mode, along[i], value[i]);
          slope[i] = fma(mode, along[kRowLength + i], slope[i]);
        }
      }
      const double* along = values(1, y);
      for (int i = 0; i < kSums; ++i) {
        plane[i].x += value[i] * along[i];
        plane[i].y += value[i] * along[kRowLength + i];
        plane[i].z += slope[i] * along[i];
      }
    }
    const double* along = values(0, x);
    for (int i = 0; i < kSums; ++i) {
      sums[index * kSums + i] = {plane[i].x * along[kRowLength + i], plane[i].y * along[i],
                                 plane[i].z * along[i]};
    }
  }
};

/// It also undoes the assignment, applies the split, and counts each wave's opposite.
std::vector<double> transform_matrix(int side, int nodes, int waves) {
  std::vector<double> matrix;
  for (int node = 0; node < nodes; ++node) {
    for (int number = 0; 2 * number < waves; ++number) {
      const double half = M_PI * number / side;  // Of the wave's phase across a cell.
      const double weight = number == 0 ? 1
                                        : 2 * std::exp(-std::pow(kEwaldSplit * half, 2)) *
                                              std::pow(half / std::sin(half), kEwaldOrder);
      const double phase = half * (2 * node + 2 - kEwaldOrder);
      matrix.insert(matrix.end(), {weight * std::cos(phase), weight * std::sin(phase)});
    }
  }
  return matrix;
}

}  // namespace

EwaldWaves::EwaldWaves(Device& device, int side)
    : device_(&device),
      side_(side),
      waves_(side / 3 * 2),
      mesh_(device, std::int64_t{nodes()} * nodes() * nodes()),
      transform_(device, transform_matrix(side, nodes(), waves_)),
      modes_(device, std::int64_t{nodes()} * nodes() * waves_),
      at_targets_(device, std::int64_t{waves_} * 6 * kRowLength),
      sums_(device, std::int64_t{waves_} * kRowLength) {}

std::vector<Double3> EwaldWaves::forces(const std::vector<ExactForces::Target>& targets) const {
  const auto transform = [&]<class Value>(const Value* in, std::int64_t lines, double* out) {
    for_each(*device_, lines * waves_ / kSums,
             TransformAxis<Value>{in, lines, nodes(), waves_, transform_.data(), out});
  };
  const std::int64_t n = nodes(), w = waves_;
  auto* const spare = reinterpret_cast<double*>(mesh_.data());
  transform(reinterpret_cast<const std::int64_t*>(mesh_.data()), n * n, modes_.data());
  transform(modes_.data(), n * w, spare);
  transform(spare, w * w, modes_.data());
  for_each(*device_, w * w * w, ApplyGreen{waves_, 1 / (M_PI * side_ * kUnitMass), modes_.data()});

  const std::int64_t count = std::ssize(targets), tasks = (count + kSums - 1) / kSums;
  std::vector<double> at_targets(at_targets_.size());
  for (int axis = 0; axis < 3; ++axis) {
    for (std::int64_t number = 0; 2 * number < w; ++number) {
      const double k = 2 * M_PI * static_cast<double>(number) / side_;
      for (std::int64_t i = 0; i < count; ++i) {
        const double phase = k * targets[i].position[axis];
        const double cosine = std::cos(phase), sine = std::sin(phase);
        std::int64_t row = 2 * (axis * w + 2 * number);
        for (const double value : {cosine, -k * sine, sine, k * cosine})
          at_targets[row++ * kRowLength + i] = value;
      }
    }
  }
  device_->copy(at_targets_.data(), at_targets.data(), at_targets_.bytes());
  for_each(*device_, w * tasks,
           SumModes{modes_.data(), waves_, at_targets_.data(), tasks, sums_.data()});

  const std::vector<Double3> sums = download(*device_, sums_.data(), w * tasks * kSums);
  std::vector<Double3> forces(count);
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t at = i; at < std::ssize(sums); at += tasks * kSums)
      forces[i] = {forces[i].x + sums[at].x, forces[i].y + sums[at].y, forces[i].z + sums[at].z};
  }
  return forces;
}

}  // namespace gpusim
