#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/exact/exact_forces.hpp"
#include "kernels/particles/readout.hpp"

namespace gpusim {

/// Root mean squares over a sample, in internal units.
struct ForceError {
  double error = 0;
  double force = 0;
  double least_error = 0;  ///< Of all the particles: three standard errors under the sample's.

  [[nodiscard]] double relative() const { return error == 0 ? 0 : error / force; }
};

/// Between two particles of a periodic box that are a mean spacing apart.
double force_of_neighbour(const Problem& whole);

/// Measures a tree's or TreePM's error on a sample of the particles.
class ForceCheck {
 public:
  static bool applies(const Problem& problem) {
    return problem.method == Method::tree || problem.method == Method::treepm;
  }
  static std::uint64_t bytes_for(const Problem& whole);

  ForceCheck(Device& device, const Problem& whole);

  [[nodiscard]] std::int64_t sample_size() const {
    return std::min(whole_.count, ExactForces::kMostTargets);
  }

  /// On a sample of some rows of the input. Each `draw` has a sample of its own. It is collective.
  [[nodiscard]] ForceError measure(const ReadoutSource& source, std::int64_t draw,
                                   const Interval& rows) const;

 private:
  struct Sample {
    ExactForces::Target target;
    Vec3 force;
  };

  /// The part of the sample that this rank has.
  [[nodiscard]] std::vector<Sample> read_sample(const ReadoutSource& source, std::int64_t draw,
                                                const Interval& among) const;

  Problem whole_;
  std::unique_ptr<ExactForces> exact_;
  Buffer<Row> rows_;
  Buffer<Vec3> positions_, remainders_, forces_;
};

}  // namespace gpusim
