#pragma once

#include <cmath>
#include <memory>

#include "io/universe.hpp"
#include "kernels/particles/problem.hpp"
#include "layouts/particle_labels.hpp"
#include "sim/system/scales.hpp"

namespace gpusim {

/// The piece of a plan that every part needs: which particles there are, in what space, and how
/// the internal units relate to the run's.
struct ParticleSystem {
  Universe universe{};
  Scales scales{};
  Problem problem{};
  std::shared_ptr<const ParticleLabels> labels{};

  [[nodiscard]] const Ranks& ranks() const { return problem.ranks; }

  /// The rows that this rank reads and writes, and holds the labels of.
  [[nodiscard]] Interval io_rows() const { return ranks().share(labels->count); }

  [[nodiscard]] double internal_box() const { return universe.box_size / scales.length; }

  /// Mean spacings along a side of the box.
  [[nodiscard]] double per_side() const { return std::cbrt(static_cast<double>(problem.count)); }
};

}  // namespace gpusim
