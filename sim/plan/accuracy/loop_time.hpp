#pragma once

#include "sim/plan/accuracy/linear_field.hpp"
#include "sim/plan/accuracy/numerics.hpp"

namespace gpusim {

/// About how many seconds a run's steps take. It is mostly within a factor of two.
struct LoopTime {
  double gpu_work = 0;     ///< On an H100. Plans are compared by this.
  double gpu_latency = 0;  ///< What launches add to that, however few the particles.
  double one_core = 0;
};

LoopTime estimate_loop_time(const LinearField& field, const Numerics& run);

}  // namespace gpusim
