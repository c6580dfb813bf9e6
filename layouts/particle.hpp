#pragma once

#include <cstdint>
#include <cstring>

#include "layouts/host_device.hpp"

namespace gpusim {

/// A particle's place in the input. It stays with the particle through every reordering.
using Row = std::uint32_t;

/// Where ranks share a run, each numbers the rows of its own particles from zero, and keeps this
/// table of their places in the input.
struct GlobalIndices {
  std::uint64_t* of_row = nullptr;  ///< Null on one rank.

  GPUSIM_HD std::uint64_t operator[](std::uint64_t row) const {
    return of_row == nullptr ? row : of_row[row];
  }
};

/// Every field is stored as one word.
using Word = std::uint32_t;

enum class Field { x, y, z, vx, vy, vz, mass, row };
inline constexpr int kFieldCount = 8;

/// The field of the position or of the velocity along axis 0, 1 or 2.
GPUSIM_HD constexpr Field position_field(int axis) { return static_cast<Field>(axis); }
GPUSIM_HD constexpr Field velocity_field(int axis) { return static_cast<Field>(3 + axis); }

GPUSIM_HD float as_float(Word word) {
  float value = 0;
  memcpy(&value, &word, sizeof value);
  return value;
}

GPUSIM_HD Word as_word(float value) {
  Word word = 0;
  memcpy(&word, &value, sizeof word);
  return word;
}

template <class T>
struct Triple {
  T x, y, z;

  GPUSIM_HD constexpr T operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
};
using Vec3 = Triple<float>;
using Int3 = Triple<int>;

/// A particle by value, in the simulation's internal units. A codec gives the type of its position.
template <class Position>
struct BasicParticle {
  Position position;
  Vec3 velocity;
  float mass;  ///< A fixed-point mass. It is meaningless where all masses are equal.
  Row row;
};
using Particle = BasicParticle<Vec3>;

}  // namespace gpusim
