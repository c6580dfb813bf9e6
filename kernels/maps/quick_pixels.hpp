#pragma once

#include <algorithm>

#include "kernels/maps/cone_finder.hpp"
#include "kernels/physics/healpix.hpp"

namespace gpusim {

/// Finds where in the maps a crossing falls, with a third of the Finder's arithmetic. It bounds its
/// own error, and answers only where the Finder would say the same: for about 99 crossings in 100.
class QuickPixels {
 public:
  static constexpr std::uint32_t kNone = ~0U, kUnsure = kNone - 1;

  struct Drift {
    Vec3 from, displacement;
    float margin;  ///< More than its distance from the observer can change.
  };

  QuickPixels(const ConeSweep& sweep, const ConeMaps& maps) : sweep_(sweep), maps_(maps) {
    for (int power = 1; power < ConeSweep::Curve::kTerms; ++power)
      steepest_ += static_cast<float>(power) * std::abs(sweep.share.terms[power]);
    steepest_ *= sweep.per_half_width;

    // Only the equally deep shells are told apart here.
    const auto edge = [&](int depths) {
      return static_cast<float>(depths) / maps.shells_per_length;
    };
    const int first = maps.first - maps.halvings, end = maps.last + 1 - maps.halvings;
    low_ = std::max(sweep.near_edge, maps.first > maps.nearest && first > 0 ? edge(first) : -1);
    high_ = std::min(sweep.far_edge, maps.last < maps.farthest ? edge(std::max(end, 1)) : INFINITY);
    sure_low_ = std::max(sweep.near_edge, edge(std::max(first, std::min(maps.halvings, 1))));
    sure_high_ = std::min(sweep.far_edge, edge(end));
  }

  [[nodiscard]] GPUSIM_HD Drift drift(const Vec3& from, const Vec3& displacement) const {
    return {from, displacement,
            fmaf(1.1F, sqrtf(squared_length(displacement)), 2 * sweep_.rounding)};
  }

  /// Whether a drift that starts between two distances may cross, if it has that margin.
  [[nodiscard]] GPUSIM_HD bool may_cross(float nearest, float farthest, float margin) const {
    return nearest < lesser(sweep_.outer, high_) + margin &&
           farthest > greater(sweep_.inner, low_) - margin;
  }

  /// For the copy of the box at `corner`: an index of ConeMaps::pixels, kNone or kUnsure.
  [[nodiscard]] GPUSIM_HD std::uint32_t operator()(const Drift& drift, const Vec3& corner) const {
    const Vec3 start = multiply_add(1, drift.from, corner);
    const float start2 = squared_length(start);
    const float nearest = greater(greater(sweep_.inner, low_) - drift.margin, 0);
    if (start2 >= sweep_.outer * sweep_.outer || start2 < nearest * nearest) return kNone;

    // The Finder's second round would move it by under `error`.
    const float at_start = start2 * inverse_root(start2);
    const Vec3 at =
        multiply_add(value_at(sweep_.share, sweep_, at_start), drift.displacement, start);
    const float error = steepest_ * drift.margin * drift.margin;
    const float squared = squared_length(at), inverse = inverse_root(squared);
    const float distance = squared * inverse, radial_error = error + sweep_.rounding;
    if (distance + radial_error < low_ || distance - radial_error > high_) return kNone;

    const float depths = distance * maps_.shells_per_length;
    const bool is_sure = at_start > sweep_.inner + drift.margin &&
                         distance - radial_error > sure_low_ &&
                         distance + radial_error < sure_high_ &&
                         to_whole(depths) > radial_error * maps_.shells_per_length;
    const std::uint32_t pixel = pixel_of(in_cone(at, sweep_), inverse, error * inverse);
    if (!is_sure || pixel == kUnsure) return kUnsure;
    return maps_.index(maps_.halvings + static_cast<int>(depths), pixel);
  }

 private:
  GPUSIM_HD static float to_whole(float x) { return fabsf(x - ((x + 0x1.8p23F) - 0x1.8p23F)); }

  /// The azimuth in right angles, from 0 to 4. The polynomial is good to 3e-8.
  GPUSIM_HD static float quarters_of(float x, float y) {
    const float small = lesser(fabsf(x), fabsf(y)), large = greater(fabsf(x), fabsf(y));
#ifdef __CUDA_ARCH__
    const float t = __fdividef(small, large);
#else
    const float t = small / large;
#endif
    constexpr float kTerms[] = {-0.00258119616F, 0.0139183352F, -0.0355948533F, 0.0613841472F,
                                -0.0885451139F,  0.126983794F,  -0.212184486F,  0.636619349F};
    float angle = kTerms[0];
    GPUSIM_UNROLL
    for (int i = 1; i < 8; ++i) angle = fmaf(angle, t * t, kTerms[i]);
    angle *= t;
    angle = fabsf(y) > fabsf(x) ? 1 - angle : angle;
    angle = x < 0 ? 2 - angle : angle;
    return y < 0 ? 4 - angle : angle;
  }

  /// As healpix::locate. `inverse` is that of the length, and `error` an angle.
  [[nodiscard]] GPUSIM_HD std::uint32_t pixel_of(const Vec3& v, float inverse, float error) const {
    const auto side = static_cast<float>(maps_.nside);
    const float quarters = quarters_of(v.x, v.y), cosine = v.z * inverse;
    // A radian crosses at most 1.5 nside edges of either family. Rounding is worth 2e-6 nside.
    const auto is_clear = [&](float rising, float falling) {
      return lesser(to_whole(rising), to_whole(falling)) > side * fmaf(2, error, 2.5e-6F);
    };
    if (fabsf(cosine) <= 2.0F / 3) {
      const float middle = fmaf(side, quarters, side / 2);
      const float rising = fmaf(-0.75F * side, cosine, middle);
      const float falling = fmaf(0.75F * side, cosine, middle);
      if (!is_clear(rising, falling)) return kUnsure;
      return healpix::belt_pixel(maps_.nside, static_cast<int>(rising), static_cast<int>(falling));
    }
    const float across2 = 3 * fmaf(v.x, v.x, v.y * v.y);
    const float from_pole =
        side * inverse * across2 * inverse_root(fmaf(across2, fabsf(cosine), across2));
    const float quarter = floorf(quarters);
    const float rising = (quarters - quarter) * from_pole, falling = from_pole - rising;
    if (!is_clear(rising, falling)) return kUnsure;
    return healpix::cap_pixel(maps_.nside, v.z > 0, static_cast<int>(quarter),
                              static_cast<int>(rising), static_cast<int>(falling));
  }

  ConeSweep sweep_;
  ConeMaps maps_;
  float steepest_ = 0;  ///< The most that the share of the drift changes by, over the distance.
  float low_, high_;    ///< No crossing outside these distances counts,
  float sure_low_, sure_high_;  ///< and all within these do.
};

}  // namespace gpusim
