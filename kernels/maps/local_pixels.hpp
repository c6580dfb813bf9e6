#pragma once

#include <numbers>

#include "kernels/maps/cone_bunch.hpp"
#include "kernels/physics/healpix.hpp"

// HEALPix's pixels lie between two families of edges, which are straight in its plane. So `up` and
// `down`, the numbers of rising and of falling edges before a pixel, name it. Along a ring, both
// count up together.

namespace gpusim {

/// The pixels that a bunch may reach in one copy of the box, as words from 1: by shell, by ring and
/// by `up`. Without a pitch it is the whole of the maps, in their own order.
struct PixelWindow {
  static constexpr int kLongestSide = 1000, kMostWords = 1 << 22;  // For exact quotients.

  int words = kMostWords;
  int first_shell = 0, first_ring = 0, first_up = 0;  ///< A ring is up - down.
  std::uint32_t rings = 0, pitch = 0;
  std::uint32_t per_rings = 0, per_pitch = 0;  ///< 2^32 over those, rounded up.

  /// Calls add(the index in ConeMaps::pixels), if this pass fills the word's shell.
  template <class Add>
  GPUSIM_HD void at(std::uint32_t word, const ConeMaps& maps, Add add) const {
    if (pitch == 0) return add(word - 1);
    const auto line = static_cast<std::uint32_t>(std::uint64_t{word - 1} * per_pitch >> 32U);
    const auto layer = static_cast<std::uint32_t>(std::uint64_t{line} * per_rings >> 32U);
    const int shell = maps.within_sweep(first_shell + static_cast<int>(layer));
    const int up = first_up + static_cast<int>(word - 1 - line * pitch);
    const int down = up - first_ring - static_cast<int>(line - layer * rings);
    if (maps.fills(shell)) add(maps.index(shell, healpix::pixel_between(maps.nside, up, down)));
  }
};

/// Finds the pixels of a bunch in one copy of the box, without a branch. It bounds its own error,
/// and answers only where the Finder would say the same. A bunch that looks small gets a window,
/// and series about its centre.
///
/// The quarters of a polar cap lie apart in the plane, so a bunch that may be in two has two parts.
class alignas(16) LocalPixels {
 public:
  static constexpr int kParts = 2;

  struct Found {
    std::uint32_t word;  ///< Of the window; 0 if it does not cross, or is unsure.
    bool is_unsure;
  };

  GPUSIM_HD LocalPixels(const ConePass& pass, const Bunch& bunch, const Vec3& boxes, int part)
      : origin_(anchor_in_cone(pass, bunch, boxes)),
        inner_(pass.sweep.inner > 0 ? pass.sweep.inner : -1e30F),
        outer_(pass.sweep.outer),
        near_edge_(pass.sweep.near_edge),
        far_edge_(pass.sweep.far_edge),
        exists_(part == 0) {
    const ConeSweep& sweep = pass.sweep;
    const Vec3 centre = multiply_add(1, origin_, bunch.centre);
    const float distance = sqrtf(squared_length(centre)), radius = pass.radius(bunch);
    const float nearest = distance - radius, longest = bunch.longest;

    // Along a drift, the distance is taken as linear.
    const float bend = 0.7F * longest * longest / greater(nearest, 0.3F * longest + 1e-30F);
    const float remainder = expand_share(pass, distance, radius);
    const float first_error = remainder + pass.steepest * sweep.rounding;
    const float share_error = first_error + pass.steepest * (bend + longest * first_error);
    const float error = longest * share_error;
    tolerance_ = error + bend + sweep.rounding;
    error_ = error + 3e-7F * pass.box + 7e-7F * radius;
    clear_of_shells_ = 0.5F - (error + sweep.rounding) * pass.maps.shells_per_length;

    const float across = sqrtf(fmaf(centre.x, centre.x, centre.y * centre.y));
    const bool is_halved = pass.maps.halvings > 0 && nearest * pass.maps.shells_per_length < 0.5F;
    if (radius < 0.28F * across && share_error < 0.05F && !is_halved)
      place_window(pass, {centre, distance, across, radius}, part);
  }

  [[nodiscard]] GPUSIM_HD bool exists() const { return exists_; }
  [[nodiscard]] GPUSIM_HD const PixelWindow& window() const { return window_; }

  /// Calls use(find), where find(drift) is a Found. A drift from NaN is in no word.
  template <class Use>
  GPUSIM_HD void with_finder(const ConeMaps& maps, Use use) const {
    if (window_.pitch == 0) return use(FindAnywhere<LocalPixels>{*this, maps});
    if (is_in_cap_) return is_at_edge_ ? use_series<true, true>(use) : use_series<true, false>(use);
    return is_at_edge_ ? use_series<false, true>(use) : use_series<false, false>(use);
  }

 private:
  // These hold copies, since a CPU vectorises no loop whose stores might alias them.
  template <class Local>
  struct FindAnywhere {
    Local local;
    ConeMaps maps;

    GPUSIM_HD Found operator()(const BunchDrift& drift) const {
      return local.find_anywhere(drift, maps);
    }
  };

  template <class Local, bool kIsInCap, bool kIsAtEdge>
  struct FindBySeries {
    Local local;

    GPUSIM_HD Found operator()(const BunchDrift& drift) const {
      return local.template find<kIsInCap, kIsAtEdge>(drift);
    }
  };

  template <bool kIsInCap, bool kIsAtEdge, class Use>
  GPUSIM_HD void use_series(Use& use) const {
    use(FindBySeries<LocalPixels, kIsInCap, kIsAtEdge>{*this});
  }

  struct Estimate {
    Vec3 at;
    float distance, inverse;
    float inside;  ///< By how much it is within the sweep's edges.
  };

  /// The bunch as the observer sees it.
  struct Ball {
    Vec3 centre;
    float distance, across;  ///< From the observer, and from the z axis.
    float radius;
  };

  /// The whole number nearest to a value of under 2^22, without a conversion.
  struct Cell {
    static constexpr float kShift = 0x1.8p23F;
    float value, shifted;

    GPUSIM_HD explicit Cell(float x) : value(x), shifted(x + kShift) {}
    [[nodiscard]] GPUSIM_HD float whole() const { return shifted - kShift; }
    [[nodiscard]] GPUSIM_HD float offset() const { return fabsf(value - whole()); }
    [[nodiscard]] GPUSIM_HD int index() const { return static_cast<int>(bits() - as_word(kShift)); }
    [[nodiscard]] GPUSIM_HD std::uint32_t bits() const { return as_word(shifted); }
  };

  GPUSIM_HD static float saturated(float x) {
#ifdef __CUDA_ARCH__
    return __saturatef(x);
#else
    return lesser(greater(x, 0), 1);
#endif
  }

  GPUSIM_HD static float reciprocal(float x) {
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return 1 / x;
#endif
  }

  /// The azimuth in right angles, from 0 to 4. The polynomial is good to 3e-8.
  GPUSIM_HD static float quarters_of(float x, float y) {
    const float t = lesser(fabsf(x), fabsf(y)) * reciprocal(greater(fabsf(x), fabsf(y)));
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

  GPUSIM_HD static Vec3 anchor_in_cone(const ConePass& pass, const Bunch& bunch,
                                       const Vec3& boxes) {
    Triple<double> sum{};
    repeat<3>([&](int axis) {
      const double along =
          double{pass.box} * boxes[axis] + bunch.anchor[axis] - pass.sweep.observer[axis];
      sum = multiply_add(along, pass.sweep.axes[axis], sum);
    });
    return {static_cast<float>(sum.x), static_cast<float>(sum.y), static_cast<float>(sum.z)};
  }

  /// As a parabola in (t + 1) / 2, for the Curve's own t. Returns a bound on its error.
  GPUSIM_HD float expand_share(const ConePass& pass, float distance, float radius) {
    const ConeSweep& sweep = pass.sweep;
    to_share_[0] = fmaf(-sweep.middle, sweep.per_half_width / 2, 0.5F);
    to_share_[1] = sweep.per_half_width / 2;
    const float low = saturated(fmaf(distance - radius, to_share_[1], to_share_[0]));
    const float high = saturated(fmaf(distance + radius, to_share_[1], to_share_[0]));
    const float t = low + high - 1, reach = high - low, one_on = 1 + t;
    float value = 0, slope = 0, curve = 0;
    repeat<ConeSweep::Curve::kTerms>([&](int i) {
      curve = fmaf(curve, t, slope);
      slope = fmaf(slope, t, value);
      value = fmaf(value, t, sweep.share.terms[ConeSweep::Curve::kTerms - 1 - i]);
    });
    share_[0] = value - one_on * (slope - one_on * curve);
    share_[1] = 2 * slope - 4 * one_on * curve;
    share_[2] = 4 * curve;
    return pass.third * reach * reach * reach + 1e-5F;
  }

  /// Unless the series' error or the window would be too large.
  GPUSIM_HD void place_window(const ConePass& pass, const Ball& ball, int part) {
    constexpr float kPerQuarter = std::numbers::pi_v<float> / 2;
    const auto side = static_cast<float>(pass.maps.nside);
    const auto tangent_to = [&](float distance) {
      return ball.radius * inverse_root((distance - ball.radius) * (distance + ball.radius));
    };
    const float angle = tangent_to(ball.distance), slope = tangent_to(ball.across);
    const float cosine = ball.centre.z / ball.distance, nearest = ball.distance - ball.radius;
    const bool is_in_cap = fabsf(cosine) + angle * (ball.across / ball.distance + angle) > 0.666F;

    // The azimuth in right angles, from 0.5 to 4.5, so that the bunch's are all positive.
    double quarters = atan2(double{ball.centre.y}, double{ball.centre.x}) * (2 / M_PI);
    quarters += quarters < 0.5 ? 4 : 0;
    const double border = rint(quarters);
    const float to_border = static_cast<float>(border - quarters) * kPerQuarter;
    const bool is_cut = is_in_cap && fabsf(to_border) < slope;
    const double middle = is_cut ? border + part - 0.5 : floor(quarters) + 0.5;

    // In edges. A radian crosses at most 1.03 nside of either family in the belt, 1.45 in a cap,
    // and 1.85 on the way from a centre in the next quarter; and 1.5 nside rings.
    const float slope2 = slope * slope;
    const float angle_error = error_ / nearest + slope * slope2 * slope2 * slope2 / 7 + 9e-7F;
    const float width_error = 4e-7F * (ball.distance + ball.radius) / (ball.across - ball.radius);
    const float edge_error =
        side * (is_in_cap ? 1.5F * angle_error + width_error : 1.1F * angle_error);
    const int half = static_cast<int>((is_cut      ? 1.85F
                                       : is_in_cap ? 1.45F
                                                   : 1.03F) *
                                      side * angle) +
                     2;
    const int half_rings = static_cast<int>(1.5F * side * angle) + 3;
    const auto depths = [&](float distance) {
      return static_cast<int>(distance * pass.maps.shells_per_length);
    };
    const int first_depth = depths(nearest);
    const int layers = depths(ball.distance + ball.radius) - first_depth + 1;
    const int rings = 2 * half_rings + 1, pitch = 2 * half + 1;
    if (edge_error > 0.02F + 3e-6F * side || rings > PixelWindow::kLongestSide ||
        pitch > PixelWindow::kLongestSide ||
        std::int64_t{layers} * rings * pitch >= PixelWindow::kMostWords)
      return;

    exists_ = part == 0 || is_cut;
    is_in_cap_ = is_in_cap;
    is_at_edge_ = is_cut || nearest < greater(inner_, near_edge_) + tolerance_ ||
                  ball.distance + ball.radius > lesser(outer_, far_edge_) - tolerance_;
    if (is_cut) (part == 0 ? high_slope_ : low_slope_) = tanf(to_border);
    clear_ = 0.5F - edge_error;
    heading_[0] = ball.centre.x, heading_[1] = ball.centre.y;
    repeat<3>([&](int i) {
      azimuth_[i] = side / kPerQuarter * (i == 0 ? 1 : i == 1 ? -1.0F / 3 : 0.2F);
    });
    to_shell_[0] = -0.5F - static_cast<float>(first_depth);
    to_shell_[1] = pass.maps.shells_per_length;

    // The window's middle is the centre's pixel. Half an edge less turns rounding down into
    // rounding to the nearest.
    const float width = is_in_cap ? cap_width(cosine) : 1;
    from_middle_ = is_in_cap ? static_cast<float>(side * (quarters - middle)) : 0;
    height_ = is_in_cap ? copysignf(side / 2, cosine) : 0.75F * side;
    const double x = side * ((is_in_cap ? middle : quarters) + 0.5) - 0.5;
    const double across = x + from_middle_ * width;
    const double y = height_ * (is_in_cap ? cap_height(cosine, width) : cosine);
    const double up = rint(across - y), down = rint(across + y);
    to_up_ = static_cast<float>(x - up);
    to_down_ = static_cast<float>(x - down);

    const auto inverse = [](std::uint32_t n) { return ~0U / n + 1; };
    window_ = {.words = layers * rings * pitch,
               .first_shell = pass.maps.halvings + first_depth,
               .first_ring = static_cast<int>(up - down) - half_rings,
               .first_up = static_cast<int>(up) - half,
               .rings = static_cast<std::uint32_t>(rings),
               .pitch = static_cast<std::uint32_t>(pitch),
               .per_rings = inverse(rings),
               .per_pitch = inverse(pitch)};
    per_up_ = pitch + 1, per_down_ = -pitch, per_shell_ = rings * pitch;
    to_word_ = 1 + half_rings * pitch + half - Cell(0).bits() * (per_shell_ + 1);
  }

  /// Each quarter of a cap narrows towards its pole. In the belt, the width is 1.
  GPUSIM_HD static float cap_width(float cosine) {
    const float squared = saturated(fmaf(-3, fabsf(cosine), 3));
    return squared * inverse_root(squared);
  }

  /// Twice the distance from the equator in the plane.
  GPUSIM_HD static float cap_height(float cosine, float width) {
    return saturated(1.5F * fabsf(cosine)) + (1 - width);
  }

  [[nodiscard]] GPUSIM_HD float share_at(float distance) const {
    const float t = saturated(fmaf(distance, to_share_[1], to_share_[0]));
    return fmaf(fmaf(share_[2], t, share_[1]), t, share_[0]);
  }

  /// By the Finder's two rounds.
  [[nodiscard]] GPUSIM_HD Estimate estimate(const BunchDrift& drift) const {
    const Vec3& d = drift.displacement;
    const Vec3 start = multiply_add(1, drift.from, origin_);
    const float start2 = squared_length(start, 1e-30F), per_start = inverse_root(start2);
    const float first = start2 * per_start;
    const float outwards = fmaf(start.z, d.z, fmaf(start.y, d.y, start.x * d.x)) * per_start;
    const Vec3 at = multiply_add(share_at(fmaf(share_at(first), outwards, first)), d, start);
    const float squared = squared_length(at, 1e-30F), inverse = inverse_root(squared);
    const float distance = squared * inverse;
    return {at, distance, inverse,
            lesser(lesser(outer_ - first, first + outwards - inner_),
                   lesser(distance - near_edge_, far_edge_ - distance))};
  }

  [[nodiscard]] GPUSIM_HD Found find_anywhere(const BunchDrift& drift, const ConeMaps& maps) const {
    const auto [at, distance, inverse, inside] = estimate(drift);
    const auto side = static_cast<float>(maps.nside);
    const float across2 = fmaf(at.x, at.x, at.y * at.y), cosine = at.z * inverse;
    // As cap_width(), but good at a pole too.
    const float width = saturated(std::numbers::sqrt3_v<float> * inverse * across2 *
                                  inverse_root(fmaf(across2, fabsf(cosine), across2)));
    const float quarters = quarters_of(at.x, at.y), middle = Cell(quarters - 0.5F).whole() + 0.5F;
    const float x = fmaf(side, fmaf(quarters - middle, width, middle), (side - 1) / 2);
    const float y = copysignf(side / 2, cosine) * cap_height(cosine, width);
    const Cell up(x - y), down(x + y), depths(fmaf(distance, maps.shells_per_length, -0.5F));

    const float clear = fmaf(-1.5F * side, error_ * inverse, 0.5F - 2.5e-6F * side);
    const bool is_sure = (up.offset() < clear) & (down.offset() < clear) & (across2 > 1e-30F) &
                         (depths.offset() < clear_of_shells_) & (inside > tolerance_) &
                         (depths.value > (maps.halvings > 0 ? 0.01F : -1));
    const auto sure = [&](const Cell& cell) { return is_sure ? cell.index() : 0; };
    const int shell = maps.within_sweep(maps.halvings + sure(depths));
    const std::uint32_t index =
        maps.index(shell, healpix::pixel_between(maps.nside, sure(up), sure(down)));
    return {is_sure & maps.fills(shell) ? index + 1 : 0,
            static_cast<bool>((inside > -tolerance_) & !is_sure)};
  }

  template <bool kIsInCap, bool kIsAtEdge>
  [[nodiscard]] GPUSIM_HD Found find(const BunchDrift& drift) const {
    const auto [at, distance, inverse, inside] = estimate(drift);
    const float cosine = at.z * inverse;

    // The tangent of the azimuth from the centre's, and the series of its inverse.
    const float along = fmaf(at.x, heading_[0], at.y * heading_[1]);
    const float aside = fmaf(at.y, heading_[0], -at.x * heading_[1]);
    const float slope = aside * reciprocal(along), slope2 = slope * slope;
    const float series = fmaf(fmaf(azimuth_[2], slope2, azimuth_[1]), slope2, azimuth_[0]);
    const float width = kIsInCap ? cap_width(cosine) : 1;
    const float x = kIsInCap ? fmaf(slope, series, from_middle_) : slope;
    const float y = kIsInCap ? cap_height(cosine, width) : cosine;
    const Cell up(fmaf(-height_, y, fmaf(x, kIsInCap ? width : series, to_up_)));
    const Cell down(fmaf(height_, y, fmaf(x, kIsInCap ? width : series, to_down_)));
    const Cell shell(fmaf(distance, to_shell_[1], to_shell_[0]));

    bool is_sure =
        (up.offset() < clear_) & (down.offset() < clear_) & (shell.offset() < clear_of_shells_);
    bool may_cross = true;
    if constexpr (kIsAtEdge) {
      may_cross = inside > -tolerance_;
      if constexpr (kIsInCap) may_cross &= (slope >= low_slope_) & (slope < high_slope_);
      is_sure &= may_cross & (inside > tolerance_);
    }
    const std::uint32_t word =
        up.bits() * per_up_ + down.bits() * per_down_ + shell.bits() * per_shell_ + to_word_;
    return {is_sure ? word : 0, static_cast<bool>(may_cross & !is_sure)};
  }

  Vec3 origin_;                   ///< The anchor.
  float to_share_[2], share_[3];  ///< The terms of polynomials, as are the next two lines.
  float to_shell_[2]{};
  float azimuth_[3]{};  ///< In edges, over the slope; by the slope's square.
  float heading_[2]{};  ///< The centre's x and y.
  float height_ = 0, to_up_ = 0, to_down_ = 0, from_middle_ = 0;
  std::uint32_t per_up_ = 0, per_down_ = 0, per_shell_ = 0, to_word_ = 0;
  float inner_, outer_, near_edge_, far_edge_, tolerance_;
  float error_;                                    ///< Of a crossing's position.
  float low_slope_ = -1e30F, high_slope_ = 1e30F;  ///< Of this part.
  float clear_ = 0, clear_of_shells_;              ///< The largest offsets in a Cell that are sure.
  bool exists_, is_in_cap_ = false;
  bool is_at_edge_ = true;  ///< Of the sweep or of the part, so that some drifts may not count.
  PixelWindow window_;
};

}  // namespace gpusim
