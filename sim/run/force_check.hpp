#pragma once

#include <cstdint>

#include "kernels/gravity/exact_forces.hpp"
#include "kernels/ops/readout.hpp"

namespace gpusim {

/// Measures a tree's or TreePM's error on a sample of the particles.
class ForceCheck {
 public:
  static bool applies(const Problem& problem) {
    return problem.method == Method::tree || problem.method == Method::treepm;
  }
  static std::uint64_t bytes_for(const Problem& problem) {
    return applies(problem) ? ExactForces::bytes_for(problem) : 0;
  }

  explicit ForceCheck(const Bodies& bodies);

  [[nodiscard]] std::int64_t sample_size() const { return rows_.size(); }

  /// The rms error over the rms force. Each `draw` has a sample of its own.
  [[nodiscard]] double measure(const ReadoutSource& source, std::int64_t draw) const;

 private:
  const Bodies* bodies_;
  ExactForces exact_;
  Buffer<Row> rows_;
  Buffer<float> found_;
};

}  // namespace gpusim
