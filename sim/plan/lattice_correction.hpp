#pragma once

#include <optional>

#include "kernels/physics/corrected_green.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// Exact forces on a lattice grow its short modes too slowly. So until the lattice begins to
/// dissolve, TreePM takes the whole force from its mesh, filtered to be that of a smooth field.
class LatticeCorrection {
 public:
  /// One that never applies.
  LatticeCorrection() = default;

  /// As gravity.lattice_correction asks, and where it can.
  LatticeCorrection(const Config& config, const InputFacts& facts);

  /// The scale factor before which it applies; 0 if it never does.
  [[nodiscard]] double end() const { return end_; }

  /// Empty from the end on.
  [[nodiscard]] std::optional<LatticeFilter> filter_at(double a) const;

 private:
  Cosmology cosmology_{};
  double end_ = 0;
  double sigma_by_growth_ = 0;  ///< The linear rms density contrast on the lattice, over D.
  int lattice_side_ = 0;
};

/// Whether the correction can apply, on a mesh of that side.
bool has_smooth_start(int mesh, const InputFacts& facts);

}  // namespace gpusim
