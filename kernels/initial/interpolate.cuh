#pragma once

#include <cmath>
#include <vector>

#include "kernels/backend/for_each.cuh"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim::lpt {

/// Interpolates along one axis, by a sinc under Kaiser's window. That is right to 1e-5 for waves up
/// to 0.9 of the Nyquist frequency.
struct WindowedSinc {
  static constexpr int kArm = 32;
  static constexpr int kTaps = 2 * kArm + 1;

  const float* weights;  ///< kTaps for each of the fine cells in a coarse one.
  int ratio;

  static std::vector<float> weights_for(int ratio) {
    constexpr double kBeta = 10;
    std::vector<float> all;
    for (int cell = 0; cell < ratio; ++cell) {
      std::vector<double> taps;
      double sum = 0;
      for (int tap = -kArm; tap <= kArm; ++tap) {
        const double x = (cell + 0.5) / ratio - 0.5 - tap;  // Never whole, as the ratio is even.
        const double window = std::sqrt(1 - std::pow(x / (kArm + 0.5), 2));
        sum += taps.emplace_back(std::sin(M_PI * x) / x * bessel_i0(kBeta * window));
      }
      for (const double tap : taps) all.push_back(static_cast<float>(tap / sum));
    }
    return all;
  }

  /// value(i) is that of the coarse cell i - kArm.
  template <class Value>
  [[nodiscard]] GPUSIM_HD float at(int fine_cell, Value value) const {
    const float* own = weights + fine_cell % ratio * kTaps;
    const int first = fine_cell / ratio;
    float sum = 0;
    for (int tap = 0; tap < kTaps; ++tap) sum = fmaf(own[tap], value(first + tap), sum);
    return sum;
  }

 private:
  static double bessel_i0(double x) {
    double sum = 1, term = 1;
    for (int i = 1; i < 40; ++i) sum += term *= std::pow(x / (2 * i), 2);
    return sum;
  }
};

/// Takes a field of a periodic mesh to a cube within it that is `ratio` times as fine, axis by
/// axis.
class Interpolator {
 public:
  /// `corner` is in the cells of `coarse`.
  Interpolator(Device& device, const MeshGeometry& coarse, const Int3& corner,
               const MeshGeometry& fine, int ratio)
      : device_(device),
        weights_(device, WindowedSinc::weights_for(ratio)),
        after_x_(device, fine.side * span(fine.side, ratio) * span(fine.side, ratio)),
        after_y_(device, fine.side * span(fine.side, ratio) * fine.side),
        plan_{{weights_.data(), ratio}, coarse,          corner,         fine,
              span(fine.side, ratio),   after_x_.data(), after_y_.data()} {}

  static std::uint64_t bytes_for(int side, int ratio) {
    const std::int64_t cells = side * span(side, ratio) * (span(side, ratio) + side);
    return (cells + std::int64_t{ratio} * WindowedSinc::kTaps) * sizeof(float);
  }

  /// Calls use(word, value) for each cell of the fine mesh.
  template <class Use>
  void run(const float* values, Use use) const {
    for_each(device_, after_x_.size(), AlongX{plan_, values});
    for_each(device_, after_y_.size(), AlongY{plan_});
    for_each(device_, plan_.fine.cells(), AlongZ<Use>{plan_, use});
  }

  struct Plan {
    WindowedSinc sinc;
    MeshGeometry coarse;
    Int3 corner;
    MeshGeometry fine;
    std::int64_t span;
    float *after_x, *after_y;
  };

  struct AlongX {
    Plan plan;
    const float* values;

    [[nodiscard]] GPUSIM_HD int coarse_cell(int axis, std::int64_t place) const {
      const int side = plan.coarse.side;  // It may be shorter than an arm.
      return (plan.corner[axis] + static_cast<int>(place) + WindowedSinc::kArm * (side - 1)) % side;
    }
    GPUSIM_HD void operator()(std::int64_t index) const {
      const std::int64_t row = index / plan.span;
      const float* line = values + plan.coarse.index(0, coarse_cell(1, row % plan.span),
                                                     coarse_cell(2, index % plan.span));
      plan.after_x[index] = plan.sinc.at(static_cast<int>(row / plan.span), [&](int x) {
        return line[std::int64_t{coarse_cell(0, x)} * plan.coarse.plane_words()];
      });
    }
  };

  struct AlongY {
    Plan plan;

    GPUSIM_HD void operator()(std::int64_t index) const {
      const std::int64_t row = index / plan.span;
      const float* line =
          plan.after_x + row / plan.fine.side * plan.span * plan.span + index % plan.span;
      plan.after_y[index] = plan.sinc.at(static_cast<int>(row % plan.fine.side),
                                         [&](int y) { return line[y * plan.span]; });
    }
  };

  template <class Use>
  struct AlongZ {
    Plan plan;
    Use use;

    GPUSIM_HD void operator()(std::int64_t index) const {
      const std::int64_t row = index / plan.fine.side;
      const auto cell = static_cast<int>(index % plan.fine.side);
      const float* line = plan.after_y + row * plan.span;
      use(row * plan.fine.pitch + cell, plan.sinc.at(cell, [&](int z) { return line[z]; }));
    }
  };

 private:
  /// The coarse cells that the cube needs along an axis.
  static std::int64_t span(int side, int ratio) { return side / ratio + 2 * WindowedSinc::kArm; }

  Device& device_;
  Buffer<float> weights_, after_x_, after_y_;
  Plan plan_;
};

}  // namespace gpusim::lpt
