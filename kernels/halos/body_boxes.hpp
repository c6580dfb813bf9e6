#pragma once

#include <cstdint>

#include "kernels/halos/bands.hpp"
#include "kernels/particles/problem.hpp"

// A slab's bodies in Morton order, under levels of bounding boxes.

namespace gpusim {

struct BodyBox {
  Vec3 low, high;
  std::uint64_t fixed_mass;
};

inline constexpr int kBodiesOfBox = 32;
inline constexpr int kBoxesOfBox = 8;

/// Level 0 holds the bodies, and the last level has one box.
struct BoxLevels {
  static constexpr int kMost = 10;  // For 2^32 bodies.

  int count = 0;
  std::uint32_t starts[kMost + 1] = {};

  explicit BoxLevels(std::int64_t bodies) {
    for (std::int64_t size = (bodies + kBodiesOfBox - 1) / kBodiesOfBox; size > 0;
         size = size > 1 ? (size + kBoxesOfBox - 1) / kBoxesOfBox : 0) {
      starts[count + 1] = starts[count] + static_cast<std::uint32_t>(size);
      ++count;
    }
  }

  [[nodiscard]] GPUSIM_HD std::uint32_t size(int level) const {
    return starts[level + 1] - starts[level];
  }
};

/// Masses count in the subunits of their source.
struct BodyBoxes {
  /// For each body. The sort reaches nearly all of it.
  static constexpr std::int64_t kBytes = sizeof(Body) + 2 * sizeof(std::uint32_t) + 2;

  std::uint32_t count = 0;
  Buffer<Body> bodies;  ///< A whole box can be read from any of them on.
  Buffer<BodyBox> boxes;
};

BodyBoxes box_bodies(Device& device, const ParticleStore& particles, const BandIndex& index,
                     const Interval& slab, MassSource masses, float period);

}  // namespace gpusim
