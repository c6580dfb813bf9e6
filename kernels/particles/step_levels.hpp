#pragma once

#include <array>
#include <cstdint>

#include "kernels/particles/active_set.hpp"
#include "kernels/particles/force_field.hpp"
#include "kernels/particles/perturbers.hpp"
#include "kernels/particles/step_rule.hpp"
#include "kernels/particles/workspace.hpp"

namespace gpusim {

/// A step on level n is the base step over 2^n.
inline constexpr int kLevels = 40;

using LevelCounts = std::array<std::uint64_t, kLevels>;

/// How fast a kick's or a drift's factor grows, as a parabola in the share u of the base step.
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

/// What the active particles do at one moment of a base step, with the forces found there.
struct LevelKick {
  ActiveSet active;
  double now = 0;  ///< The share of the base step that is done. Steps end unless it is 0, and new
                   ///< ones begin unless it is 1.
  StepRate rate;
  float far_kick = 0;  ///< By TreePM's long-range force.
  int least_level = 0, most_level = kLevels - 1;
  int pull_level = 0;        ///< Force terms kick every particle at least as often as on this one.
  float last_base_step = 0;  ///< Over this one; 0 if the particles' last steps tell nothing.
  StepRule rule{};
};

inline constexpr DeclaredColumn<std::uint8_t> kStepLevelColumn("step_level", 1, Saved::yes);

/// The binary logarithm of how many steps a particle needed in the base step, as its own began.
inline constexpr DeclaredColumn<float> kStepNeedColumn("step_need", 1, Saved::yes);

/// Kicks particles that have those columns, and chooses their levels.
class LevelKicker {
 public:
  /// The counts have several copies, so that threads seldom wait for each other.
  static constexpr int kCountCopies = 32;

  LevelKicker(Device& device, const Problem& problem)
      : counts_(device, std::int64_t{kCountCopies} * kLevels),
        active_slots_(device, problem.count / problem.ranks.count / 16 + 2) {}

  /// Gives the set a list of its slots, if they are few. That holds until the next call.
  void list(Workspace& work, ActiveSet& active);

  /// Returns how many of this rank's particles begin a step on each level.
  LevelCounts kick(Workspace& work, const ForceField& forces, const LevelKick& kick,
                   const Perturbers& perturbers);

  /// How many of them are on each level.
  LevelCounts count(Workspace& work);

 private:
  LevelCounts read_counts(Device& device) const;

  Buffer<std::uint32_t> counts_, active_slots_;
};

}  // namespace gpusim
