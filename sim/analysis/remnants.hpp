#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "gpusim/results.hpp"
#include "kernels/halos/remnant_finder.hpp"
#include "sim/engine/readout.hpp"

namespace gpusim {

/// Throws InputError, which begins with `key`, if nothing can be bound in this run.
void require_self_gravity(const Plan& plan, std::string_view key);

/// By row: 1 for the particles that pass each of the bound_* keys, and else 0. Throws InputError if
/// the keys name what is not there. Its message has their names after `prefix`.
std::vector<std::uint8_t> choose_candidates(const ParticleLabels& labels, const OutputConfig& keys,
                                            std::string_view prefix = "output.bound_");

/// Finds the bound remnant in the run's units.
class Remnants {
 public:
  Remnants(const Plan& plan, Device& device, const std::vector<std::uint8_t>& is_candidate);

  /// It needs Need::phase_space.
  Remnant find(const Readout& seen);

  /// On the device, by row.
  [[nodiscard]] const std::uint8_t* is_bound() const { return finder_.is_bound(); }

 private:
  const Plan& plan_;
  RemnantFinder finder_;
};

}  // namespace gpusim
