#pragma once

#include <cstdint>

#include "kernels/potentials/component.hpp"

// Point masses in double precision, in the internal units and with G folded into the masses.
// They are numbered in the input's order, but those that have mass come first.

namespace gpusim::hermite {

/// Times count from the last start, in a unit of which no stretch between two starts has over 2^62.
using Ticks = std::int64_t;
inline constexpr int kTickBits = 62;

/// A position is the sum of its head and a far smaller tail, so that the separation of a close pair
/// has all its digits wherever the pair is. Checkpoints hold the first kSavedVectors in this order.
enum Vector {
  kHead,
  kTail,
  kVelocity,
  kAcceleration,
  kJerk,
  kSnap,
  kCrackle,
  kPop,
  kSavedVectors,
  // These are at the time of the last block. The position is then the head plus the shift.
  kShiftNow = kSavedVectors,
  kVelocityNow,
  kAccelerationNow,
  kWork,  ///< That of a host which changes: until the star's step began, and then until now.
  kVectors
};

/// What the force on another body depends on.
struct alignas(16) Source {
  double head[3], shift[3], velocity[3], acceleration[3], mass;
};

struct Stars {
  /// Each array is a whole number of a CPU's vectors.
  static constexpr int kLanes = 4;

  std::int64_t count = 0;
  std::int64_t massive = 0;
  std::int64_t stride = 0;
  double* values = nullptr;  ///< An array for each axis of each Vector, and then the masses.
  Ticks* began = nullptr;    ///< Each one's present step.
  Ticks* ends = nullptr;
  double softening2 = 0;  ///< Plummer's, squared.

  [[nodiscard]] GPUSIM_HD double& operator()(int vector, int axis, std::int64_t star) const {
    return values[(3 * vector + axis) * stride + star];
  }
  [[nodiscard]] GPUSIM_HD double& mass(std::int64_t star) const {
    return (*this)(kVectors, 0, star);
  }

  [[nodiscard]] GPUSIM_HD Source source(std::int64_t star) const {
    Source source{};
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      source.head[axis] = (*this)(kHead, axis, star);
      source.shift[axis] = (*this)(kShiftNow, axis, star);
      source.velocity[axis] = (*this)(kVelocityNow, axis, star);
      source.acceleration[axis] = (*this)(kAccelerationNow, axis, star);
    }
    source.mass = mass(star);
    return source;
  }
};

/// What is done with the forces on a block.
enum class Pass {
  start,  ///< All begin a step. The snaps are right only the second time.
  steps,  ///< Block after block ends its step, and begins the next.
  read    ///< All are brought to one time, in the vectors for "now" alone.
};

struct Task {
  Stars stars;
  Pass pass;
  Ticks first;              ///< The time of the first block.
  Ticks stop;               ///< No block is later.
  std::int64_t most_steps;  ///< No block follows so many steps of stars.
  double tick;              ///< Its length,
  double start_time;        ///< and the time from which they count.
  double angle;             ///< A step on a circular orbit, in radians.
  potentials::Host<double> host;
};

struct Progress {
  Ticks now = 0;   ///< Of the last block.
  Ticks next = 0;  ///< Of the next one. It is -1 - n if star n needs a step below one tick.
  std::int64_t blocks = 0;
  std::int64_t steps = 0;

  [[nodiscard]] GPUSIM_HD bool goes_on(const Task& task) const {
    if (task.pass != Pass::steps) return blocks == 0;
    return next >= 0 && next <= task.stop && steps < task.most_steps;
  }
};

}  // namespace gpusim::hermite
