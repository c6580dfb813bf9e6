#pragma once

#include <algorithm>
#include <bit>
#include <numbers>

#include "kernels/maps/cone_finder.hpp"
#include "kernels/physics/healpix.hpp"

namespace gpusim {

/// Finds where in the maps a crossing falls, without a branch and with a third of the Finder's
/// arithmetic. It bounds its own error, and answers only where the Finder would say the same: for
/// about 98 crossings in 100.
///
/// The answer is a *key*: the shell, and the rising and the falling edges that lie before the pixel
/// in HEALPix's plane.
class QuickPixels {
 public:
  static constexpr std::uint32_t kNone = ~0U, kUnsure = kNone - 1;

  struct Drift {
    Vec3 from, displacement;  ///< In the cone's frame.
    float margin;             ///< More than any two estimates of its distance differ by.
  };

  QuickPixels(const ConeSweep& sweep, const ConeMaps& maps)
      : sweep_(sweep),
        maps_(maps),
        side_(static_cast<float>(maps.nside)),
        pitch_(std::bit_ceil(5U * maps.nside)),
        edge_bits_(std::countr_zero(pitch_)) {
    for (int power = 1; power < ConeSweep::Curve::kTerms; ++power)
      steepest_ += static_cast<float>(power) * std::abs(sweep.share.terms[power]);
    steepest_ *= sweep.per_half_width;

    // Only the equally deep shells are told apart here.
    const auto edge = [&](int depths) {
      return static_cast<float>(depths) / maps.shells_per_length;
    };
    const int first = maps.first - maps.halvings, end = maps.last + 1 - maps.halvings;
    const float low = std::max(sweep.inner, sweep.near_edge),
                high = std::min(sweep.outer, sweep.far_edge);
    possible_ = Span::of(maps.first > maps.nearest && first > 0 ? std::max(low, edge(first)) : low,
                         maps.last < maps.farthest ? std::min(high, edge(std::max(end, 1))) : high);
    certain_ = Span::of(std::max(low, edge(std::max(first, std::min(maps.halvings, 1)))),
                        std::min(high, edge(end)));
    first_middle_ = static_cast<float>(first) + 0.5F;
  }

  /// Both are in the box's frame.
  [[nodiscard]] GPUSIM_HD Drift drift(const Vec3& from, const Vec3& displacement) const {
    const float squared = squared_length(displacement, 1e-30F);
    return {in_cone(from, sweep_), in_cone(displacement, sweep_),
            fmaf(1.2F * squared, inverse_root(squared), 2 * sweep_.rounding)};
  }

  /// Whether a drift with that margin may cross, if it starts between two squared distances.
  [[nodiscard]] GPUSIM_HD bool may_cross(float nearest2, float farthest2, float margin) const {
    const float high = possible_.middle + possible_.half + margin;
    const float low = greater(possible_.middle - possible_.half - margin, 0);
    return nearest2 <= high * high && farthest2 >= low * low;
  }

  /// For the copy of the box whose `corner` lies there in the cone's frame: a key, kNone or
  /// kUnsure.
  [[nodiscard]] GPUSIM_HD std::uint32_t operator()(const Drift& drift, const Vec3& corner) const {
    const Vec3 start = multiply_add(1, drift.from, corner);
    const float start2 = squared_length(start);
    const Vec3 at = multiply_add(value_at(sweep_.share, sweep_, start2 * inverse_root(start2)),
                                 drift.displacement, start);
    // From the Finder's second round, and from turning the parts of the position one by one.
    const float error = fmaf(steepest_ * drift.margin, drift.margin, sweep_.rounding / 2);
    const float across2 = fmaf(at.x, at.x, at.y * at.y), squared = fmaf(at.z, at.z, across2);
    const float inverse = inverse_root(squared), distance = squared * inverse;

    // In the plane, each quarter of a cap narrows towards its pole.
    const float quarters = quarters_of(at.x, at.y), cosine = at.z * inverse;
    const float width = lesser(std::numbers::sqrt3_v<float> * inverse * across2 *
                                   inverse_root(fmaf(across2, fabsf(cosine), across2)),
                               1);
    const float middle = Cell(quarters - 0.5F).whole() + 0.5F;
    const float x = fmaf(side_, fmaf(quarters - middle, width, middle), (side_ - 1) / 2);
    const float y = width < 1 ? copysignf(fmaf(-0.5F, width, 1), cosine) : 0.75F * cosine;
    const Cell up(fmaf(-side_, y, x)), down(fmaf(side_, y, x));
    const Cell shell(fmaf(distance, maps_.shells_per_length, -first_middle_));

    // A radian crosses at most 1.5 nside edges of either family. Rounding is worth 2e-6 nside.
    const float clear = fmaf(-2 * side_, error * inverse, 0.5F - 2.5e-6F * side_);
    const int conditions =
        (up.offset() < clear) & (down.offset() < clear) & (across2 > 1e-30F) &
        (shell.offset() < fmaf(error + sweep_.rounding, -maps_.shells_per_length, 0.5F)) &
        (certain_.beyond(distance) < -drift.margin);
    const std::uint32_t key = (shell.index() * pitch_ + up.index()) * pitch_ + down.index();
    return conditions != 0 ? key : possible_.beyond(distance) > drift.margin ? kNone : kUnsure;
  }

  /// In ConeMaps::pixels.
  [[nodiscard]] GPUSIM_HD std::uint32_t index_of(std::uint32_t key) const {
    const auto down = static_cast<int>(key & (pitch_ - 1));
    const auto up = static_cast<int>(key >> edge_bits_ & (pitch_ - 1));
    const int shell = maps_.first + static_cast<int>(key >> edge_bits_ >> edge_bits_);
    const int n = maps_.nside, less = up < down ? up : down, more = up + down - less;
    if (more - less <= n) return maps_.index(shell, healpix::belt_pixel(n, up, down));
    const int quarter = (less >= n) + (less >= 2 * n) + (less >= 3 * n);
    return maps_.index(shell, healpix::cap_pixel(n, up < down, quarter, less - quarter * n,
                                                 (quarter + 2) * n - 1 - more));
  }

 private:
  /// Of distances. It is empty if `half` is negative.
  struct Span {
    float middle, half;

    static Span of(float low, float high) { return {(low + high) / 2, (high - low) / 2}; }
    [[nodiscard]] GPUSIM_HD float beyond(float distance) const {
      return fabsf(distance - middle) - half;
    }
  };

  /// The whole number nearest to a value of under 2^22, without a conversion.
  struct Cell {
    static constexpr float kShift = 0x1.8p23F;
    float value, shifted;

    GPUSIM_HD explicit Cell(float x) : value(x), shifted(x + kShift) {}
    [[nodiscard]] GPUSIM_HD float whole() const { return shifted - kShift; }
    [[nodiscard]] GPUSIM_HD float offset() const { return fabsf(value - whole()); }
    [[nodiscard]] GPUSIM_HD std::uint32_t index() const {
      return as_word(shifted) - as_word(kShift);
    }
  };

  /// The azimuth in right angles, from 0 to 4. The polynomial is good to 3e-8.
  GPUSIM_HD static float quarters_of(float x, float y) {
    const float small = lesser(fabsf(x), fabsf(y)), large = greater(fabsf(x), fabsf(y));
    const float t = small / large;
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

  ConeSweep sweep_;
  ConeMaps maps_;
  float side_;
  std::uint32_t pitch_;  ///< More than the edges of either family.
  int edge_bits_;
  float steepest_ = 0;  ///< The most that the share of the drift changes by, over the distance.
  Span possible_{},
      certain_{};           ///< No crossing outside the one counts, and all within the other do.
  float first_middle_ = 0;  ///< Of this pass's first shell, in the depths of shells.
};

}  // namespace gpusim
