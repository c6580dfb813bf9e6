#pragma once

#include <cmath>
#include <span>

#include "kernels/backend/buffer.hpp"
#include "kernels/particles/problem.hpp"

namespace gpusim {

/// A factor on each mode of the potential that depends on the length of its wave vector alone.
class ModeGains {
 public:
  static constexpr int kPerFundamental = 4;  ///< Entries of the table, from a length of 0.

  template <class Influence>
  struct Scaled {
    Influence influence;
    const float* gains;

    GPUSIM_HD float operator()(const Int3& n) const {
      if (gains == nullptr) return influence(n);
      const float length = sqrtf(static_cast<float>(n.x * n.x + n.y * n.y + n.z * n.z));
      const float place = kPerFundamental * length;
      const auto below = static_cast<int>(place);
      return influence(n) *
             fmaf(place - static_cast<float>(below), gains[below + 1] - gains[below], gains[below]);
    }
  };

  /// All 1. Only a problem with neutrinos has a table.
  ModeGains(Device& device, const Problem& problem) : device_(&device) {
    if (problem.has_neutrinos) gains_ = {device, std::vector<float>(size(problem.mesh), 1)};
  }

  static int size(const MeshGeometry& mesh) { return kPerFundamental * mesh.side + 2; }

  void set(std::span<const float> gains) const {
    device_->copy(gains_.data(), gains.data(), gains_.bytes());
  }

  template <class Influence>
  [[nodiscard]] Scaled<Influence> times(const Influence& influence) const {
    return {influence, gains_.data()};
  }

 private:
  Device* device_;
  Buffer<float> gains_;
};

}  // namespace gpusim
