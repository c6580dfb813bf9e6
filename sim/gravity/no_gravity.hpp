#pragma once

#include "sim/gravity/gravity.hpp"

namespace gpusim {

/// For tracers, which only force terms move.
std::unique_ptr<Gravity> make_no_gravity(const GravityContext& context);

inline std::uint64_t no_gravity_bytes(const Problem& problem) {
  return problem.count * sizeof(Acceleration);
}

}  // namespace gpusim
