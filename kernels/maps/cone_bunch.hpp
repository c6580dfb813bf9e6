#pragma once

#include <algorithm>

#include "kernels/maps/cone_finder.hpp"

// The maps take the particles in *bunches* of consecutive slots. Sorted particles are neighbours,
// so a bunch is small: it meets the cone in few copies of the box, and covers few pixels in each.

namespace gpusim {

/// In the cone's frame. It starts at `from`, which is from its bunch's anchor.
struct BunchDrift {
  Vec3 from, displacement;
};

struct Bunch {
  Vec3 anchor;    ///< In the box: its first particle. The others are taken at their nearest images.
  Vec3 centre;    ///< From the anchor, in the cone's frame.
  float spread;   ///< The farthest that a drift starts from the centre.
  float longest;  ///< Of the displacements.
};

/// One sweep, for the shells of one pass through the maps.
struct ConePass {
  ConeSweep sweep;
  ConeMaps maps;
  float box;
  float low, high;  ///< No crossing outside these distances counts, but for a drift's length.
  float steepest = 0, third = 0;  ///< Bounds on the share's Taylor terms of orders one and three.

  ConePass(const ConeSweep& swept, const ConeMaps& filled, float box_size)
      : sweep(swept),
        maps(filled),
        box(box_size),
        low(std::max(sweep.inner, sweep.near_edge)),
        high(std::min(sweep.outer, sweep.far_edge)) {
    const auto edge = [&](int depths) {
      return static_cast<float>(depths) / maps.shells_per_length;
    };
    const int first = maps.first - maps.halvings, end = maps.last + 1 - maps.halvings;
    if (maps.first > maps.nearest && first > 0) low = std::max(low, edge(first));
    if (maps.last < maps.farthest) high = std::min(high, edge(std::max(end, 1)));
    for (int power = 1; power < ConeSweep::Curve::kTerms; ++power) {
      const float term = static_cast<float>(power) * std::abs(sweep.share.terms[power]);
      steepest += term * sweep.per_half_width;
      third += term * static_cast<float>((power - 1) * (power - 2)) / 6;
    }
  }

  /// The whole boxes by which a position lies beyond its nearest image.
  [[nodiscard]] GPUSIM_HD Vec3 wraps(const Vec3& position, const Vec3& anchor) const {
    const Vec3 boxes = multiply_add(1 / box, position - anchor, Vec3{});
    return {rintf(boxes.x), rintf(boxes.y), rintf(boxes.z)};
  }

  [[nodiscard]] GPUSIM_HD BunchDrift drift(const Vec3& position, const Vec3& displacement,
                                           const Vec3& anchor) const {
    return {in_cone(multiply_add(-box, wraps(position, anchor), position - anchor), sweep),
            in_cone(displacement, sweep)};
  }

  /// About the centre, it holds every point at which the Finder looks.
  [[nodiscard]] GPUSIM_HD float radius(const Bunch& bunch) const {
    return bunch.spread + 1.2F * bunch.longest + 4 * sweep.rounding;
  }
};

/// Numbers the copies of the box in a cube that holds all those in which a bunch may cross.
class BunchCopies {
 public:
  static constexpr int kBits = 20;  ///< Of a copy's number.

  BunchCopies() = default;
  GPUSIM_HD BunchCopies(const ConePass& pass, const Bunch& bunch) {
    constexpr float kMostBoxes = 49;  // A cone is at most 40 deep.
    const float reach =
        lesser((pass.high + pass.radius(bunch) + sqrtf(squared_length(bunch.centre))) / pass.box,
               kMostBoxes);
    const Vec3 anchor = multiply_add(1 / pass.box, bunch.anchor - pass.sweep.observer, Vec3{});
    first_ = {ceilf(-reach - anchor.x), ceilf(-reach - anchor.y), ceilf(-reach - anchor.z)};
    // A run whose velocities have overflowed must get on to its check.
    side_ = bunch.longest < 1e3F * pass.box ? static_cast<int>(2 * reach) + 1 : 0;
  }

  [[nodiscard]] GPUSIM_HD int count() const { return side_ * side_ * side_; }

  [[nodiscard]] GPUSIM_HD Vec3 boxes(int copy) const {
    const int row = copy / side_, x = row / side_;
    return {first_.x + static_cast<float>(x), first_.y + static_cast<float>(row - x * side_),
            first_.z + static_cast<float>(copy - row * side_)};
  }

  [[nodiscard]] GPUSIM_HD bool may_cross(const ConePass& pass, const Bunch& bunch, int copy) const {
    const Vec3 anchor = multiply_add(pass.box, boxes(copy), bunch.anchor - pass.sweep.observer);
    const float squared =
        squared_length(multiply_add(1, in_cone(anchor, pass.sweep), bunch.centre));
    const float high = pass.high + pass.radius(bunch);
    const float low = greater(pass.low - pass.radius(bunch), 0);
    return squared <= high * high && squared >= low * low;
  }

 private:
  Vec3 first_;
  int side_;
};

}  // namespace gpusim
