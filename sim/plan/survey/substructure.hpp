#pragma once

// What a softening that suits the bulk of a system would wipe out.

#include <vector>

#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// Bound pairs that lie wholly within a softening.
struct TightPairs {
  std::int64_t count = 0;
  double pericentre = 0;  ///< The least.
};

struct Substructure {
  double spacing = 0;  ///< In the densest clump that is too small for the softening; else as given.
  TightPairs pairs{};  ///< Too tight even for that spacing, and more than chance gives.
};

/// Each of `sample` stands for `thinning` particles, which would be softened by `spacing`.
Substructure find_substructure(const std::vector<PointMass>& sample, double thinning,
                               double spacing, const Universe& universe);

/// Among bodies so few that no pair is a chance one.
TightPairs find_tight_pairs(const std::vector<PointMass>& bodies, double softening,
                            const Universe& universe);

/// As find_substructure() does, in a sample of any types and masses.
TightPairs find_pairs_beyond_chance(std::vector<PointMass> sample, double softening,
                                    const Universe& universe);

/// Those that orbit a heavy body so fast that neither it, once softened, nor the system could hold
/// them.
TightPairs find_satellites(const std::vector<PointMass>& heavy,
                           const std::vector<PointMass>& sample, double softening,
                           const InputFacts& facts);

}  // namespace gpusim
