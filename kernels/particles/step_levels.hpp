#pragma once

#include <array>
#include <cstdint>

#include "kernels/particles/active_set.hpp"
#include "kernels/particles/force_field.hpp"
#include "kernels/particles/workspace.hpp"

namespace gpusim {

/// A step on level n is the long step over 2^n.
inline constexpr int kLevels = 40;

using LevelCounts = std::array<std::uint64_t, kLevels>;

/// How fast a kick's or a drift's factor grows, as a parabola in the share u of the long step.
struct StepRate {
  double constant = 0, linear = 0, quadratic = 0;

  static StepRate through(double at_start, double in_middle, double at_end) {
    const double bend = 2 * ((at_start - in_middle) + (at_end - in_middle));
    return {at_start, at_end - at_start - bend, bend};
  }

  /// Over a `span` of u from `from`.
  [[nodiscard]] GPUSIM_HD float factor(double from, double span) const {
    const double u = from + span / 2;
    return static_cast<float>(span *
                              (constant + linear * u + quadratic * (u * u + span * span / 12)));
  }
};

/// How many steps a particle needs in the long step, in internal units.
struct LevelRule {
  int least_level = 0;
  float by_acceleration = 0;  ///< Their square, for each unit of force over softening radius.
  float by_approach = 0;      ///< Their square, for each unit of (speed over distance)^2.
  float speed = 0;            ///< The least that the approach allows for,
  float most_speed = 0;       ///< and the most.
  float heavy_mass = 0;       ///< It lies no nearer than where it would exert the particle's force,
  float nearest = 0;          ///< or than this.
};

/// What the active particles do at one moment of a long step, with the forces found there.
struct LevelKick {
  ActiveSet active;
  double now = 0;  ///< The share of the long step that is done. Steps end unless it is 0, and new
                   ///< ones begin unless it is 1.
  StepRate rate;
  float far_kick = 0;  ///< By TreePM's long-range force.
  LevelRule rule{};
};

/// Each particle's level. None outlasts a long step, so a checkpoint needs none.
inline constexpr DeclaredColumn<std::uint8_t> kStepLevelColumn("step_level", 1, Saved::no);

/// Kicks particles that have that column, and chooses their levels.
class LevelKicker {
 public:
  /// The counts have several copies, so that threads seldom wait for each other.
  static constexpr int kCountCopies = 32;
  static constexpr std::uint64_t kBytes = sizeof(std::uint32_t) * kCountCopies * kLevels;

  explicit LevelKicker(Device& device) : counts_(device, kBytes / sizeof(std::uint32_t)) {}

  /// Returns how many of this rank's particles begin a step on each level.
  LevelCounts kick(Workspace& work, const ForceField& forces, const LevelKick& kick);

 private:
  Buffer<std::uint32_t> counts_;
};

}  // namespace gpusim
