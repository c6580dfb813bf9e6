#include <algorithm>

#include "kernels/exact/exact_pairs.cuh"

namespace gpusim {
namespace {

/// A task takes so many targets through one part of the rows. On a CPU they fill two vectors.
constexpr int kTogether = 8;

template <bool kIsPlummer>
struct SumPart {
  ExactSources sources;
  const std::uint32_t* slot_of_row;
  std::int64_t rows, parts;
  const ExactForces::Target* targets;
  std::int64_t tasks;  ///< For each part.
  Double3* sums;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::int64_t part = index / tasks, end = rows * (part + 1) / parts;
    double at[3][kTogether], radii[kTogether], sum[3][kTogether] = {};
    GPUSIM_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      const auto [x, radius] = targets[index % tasks * kTogether + i];
      at[0][i] = x.x, at[1][i] = x.y, at[2][i] = x.z, radii[i] = radius;
    }
    for (std::int64_t row = rows * part / parts; row < end; ++row) {
      const std::int64_t slot = slot_of_row == nullptr ? row : slot_of_row[row];
      const Double3 x = sources.particles.exact_position(slot);
      const double mass = sources.mass(slot), radius = sources.softening_radius(slot);
#ifndef __CUDA_ARCH__
#pragma omp simd
#endif
      for (int i = 0; i < kTogether; ++i) {
        const double dx = x.x - at[0][i], dy = x.y - at[1][i], dz = x.z - at[2][i];
        const double weight = mass * exact_pair<kIsPlummer>(fma(dx, dx, fma(dy, dy, dz * dz)),
                                                            radius > radii[i] ? radius : radii[i]);
        sum[0][i] = fma(weight, dx, sum[0][i]);
        sum[1][i] = fma(weight, dy, sum[1][i]);
        sum[2][i] = fma(weight, dz, sum[2][i]);
      }
    }
    GPUSIM_UNROLL
    for (int i = 0; i < kTogether; ++i)
      sums[index * kTogether + i] = {sum[0][i], sum[1][i], sum[2][i]};
  }
};

/// In order, into the first.
struct AddParts {
  std::int64_t parts, targets;
  Double3* sums;

  GPUSIM_HD void operator()(std::int64_t target) const {
    Double3 total{};
    for (std::int64_t part = 0; part < parts; ++part) {
      const Double3 term = sums[part * targets + target];
      total = {total.x + term.x, total.y + term.y, total.z + term.z};
    }
    sums[target] = total;
  }
};

class PairSums final : public ExactForces {
 public:
  PairSums(Device& device, const Problem& whole)
      : whole_(whole),
        parts_(std::clamp<std::int64_t>(whole.count / 2048, 1, 1024)),
        targets_(device, kMostTargets),
        sums_(device, parts_ * kMostTargets) {}

  [[nodiscard]] std::vector<Double3> from(const ParticleStore& particles,
                                          const std::uint32_t* slot_of_row,
                                          const std::vector<Target>& targets) const override {
    Device& device = particles.device();
    const std::int64_t tasks = (std::ssize(targets) + kTogether - 1) / kTogether;
    device.clear(targets_.data(), targets_.bytes());
    device.copy(targets_.data(), targets.data(), targets.size() * sizeof(Target));
    const auto sum = [&](auto is_plummer) {
      for_each_long_task(device, parts_ * tasks,
                         SumPart<is_plummer()>{{particles, whole_},
                                               slot_of_row,
                                               particles.count(),
                                               parts_,
                                               targets_.data(),
                                               tasks,
                                               sums_.data()});
    };
    whole_.softening.is_plummer ? sum(std::true_type{}) : sum(std::false_type{});
    for_each(device, std::ssize(targets), AddParts{parts_, tasks * kTogether, sums_.data()});
    return download(device, sums_.data(), std::ssize(targets));
  }

 private:
  Problem whole_;
  std::int64_t parts_;
  Buffer<Target> targets_;
  Buffer<Double3> sums_;
};

}  // namespace

std::unique_ptr<ExactForces> make_pair_sums(Device& device, const Problem& whole) {
  return std::make_unique<PairSums>(device, whole);
}

}  // namespace gpusim
