#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/particles/problem.hpp"

namespace gpusim {

using Double3 = Triple<double>;

/// The forces on a few targets, summed in double precision. They share no arithmetic with the
/// forces that they are there to check, and no layout or order of the particles changes a bit.
class ExactForces {
 public:
  static constexpr std::int64_t kMostTargets = 256;

  struct Target {
    Double3 position;
    double softening_radius;
  };

  virtual ~ExactForces() = default;

  /// From this rank's particles. `slot_of_row` is null where the two are the same.
  [[nodiscard]] virtual std::vector<Double3> from(const ParticleStore& particles,
                                                  const std::uint32_t* slot_of_row,
                                                  const std::vector<Target>& targets) const = 0;
};

// `whole` is the problem of all the ranks.

/// In open space: over all pairs.
std::unique_ptr<ExactForces> make_pair_sums(Device& device, const Problem& whole);

/// In a periodic box: by Ewald's method.
std::unique_ptr<ExactForces> make_ewald_sums(Device& device, const Problem& whole);

inline std::unique_ptr<ExactForces> make_exact_forces(Device& device, const Problem& whole) {
  return whole.is_periodic() ? make_ewald_sums(device, whole) : make_pair_sums(device, whole);
}

}  // namespace gpusim
