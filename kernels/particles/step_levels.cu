#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/particles/step_levels.hpp"
#include "kernels/physics/pair_force.hpp"

namespace gpusim {
namespace {

struct KickOnLevel {
  AnyView particles;
  ForceField forces;
  Softening softening;
  LevelKick kick;
  std::uint8_t* levels;
  std::uint32_t* counts;

  [[nodiscard]] GPUSIM_HD static double half_step(int level) {
    return as_float(static_cast<Word>(126 - level) << 23U);
  }

  /// A step may be a rounding error too long. Squares of internal forces can overflow a float.
  [[nodiscard]] GPUSIM_HD int level_for(const Vec3& force, const Vec3& velocity, Row row) const {
    const LevelRule& rule = kick.rule;
    const double x = force.x, y = force.y, z = force.z;
    const auto strength = static_cast<float>(sqrt(x * x + y * y + z * z));
    const float distance2 = greater(rule.heavy_mass / strength, rule.nearest * rule.nearest);
    const float speed2 = lesser(greater(squared_length(velocity), rule.speed * rule.speed),
                                rule.most_speed * rule.most_speed);
    float steps2 = greater(
        rule.by_acceleration * forces.with_cusps(strength / softening.softening_radius(row), row),
        rule.by_approach * speed2 / distance2);
    int level = 0;
    for (; steps2 > 1.001F && level < kLevels - 1; steps2 *= 0.25F) ++level;
    return level > rule.least_level ? level : rule.least_level;
  }

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (!kick.active.has(slot)) return;
    const Row row = particles[Field::row][slot];
    Vec3 force = forces.accelerations[row].force;
    if (forces.fast_terms != nullptr) force = multiply_add(1, forces.fast_terms[row].force, force);
    const double before = kick.now > 0 ? half_step(levels[slot]) : 0;
    double after = 0;
    if (kick.now < 1) {
      const int level = level_for(force, particles.velocity(slot), row);
      levels[slot] = static_cast<std::uint8_t>(level);
      count_one(counts + slot / 1024 % LevelKicker::kCountCopies * kLevels, level);
      after = half_step(level);
    }
    particles.kick(slot, [&](const auto& from) {
      const auto to =
          multiply_add(kick.rate.factor(kick.now - before, before + after), force, from);
      if (kick.far_kick == 0) return to;
      return multiply_add(kick.far_kick, forces.far_acceleration(particles, slot).force, to);
    });
  }
};

}  // namespace

LevelCounts LevelKicker::kick(Workspace& work, const ForceField& forces, const LevelKick& kick) {
  Softening softening = work.problem.softening;
  softening.global_indices = work.particles.global_indices();
  const bool begins_steps = kick.now < 1;
  if (begins_steps) work.device.clear(counts_.data(), counts_.bytes());
  for_each(work.device, work.problem.count,
           KickOnLevel{work.particles.view(), forces, softening, kick,
                       work.particles[kStepLevelColumn].first, counts_.data()});
  LevelCounts counts{};
  if (!begins_steps) return counts;
  const std::vector<std::uint32_t> copies = download(work.device, counts_.data(), counts_.size());
  for (std::size_t i = 0; i < copies.size(); ++i) counts[i % kLevels] += copies[i];
  return counts;
}

}  // namespace gpusim
