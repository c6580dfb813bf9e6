#include "kernels/particles/for_each_active.cuh"
#include "kernels/particles/perturbers.cuh"
#include "kernels/particles/step_levels.hpp"

namespace gpusim {
namespace {

GPUSIM_HD double half_step(int level) { return as_float(static_cast<Word>(126 - level) << 23U); }

GPUSIM_HD void count_on_level(std::uint32_t* counts, std::int64_t slot, int level) {
  count_one(counts + slot / 1024 % LevelKicker::kCountCopies * kLevels, level);
}

/// The kicks that particles get at one moment.
struct LevelKicks {
  AnyView particles;
  ForceField forces;
  LevelKick kick;
  std::uint8_t* levels;

  /// Whether force terms kick even the particles whose steps go on.
  [[nodiscard]] GPUSIM_HD bool pulls_all() const {
    return forces.fast_terms != nullptr && kick.active.least_level <= kick.pull_level;
  }

  /// Ends a step on the level `from`, and begins one on the level `to`, unless that is negative.
  template <class Velocity>
  [[nodiscard]] GPUSIM_HD Velocity kicked(Velocity velocity, Row row, bool is_active, int from,
                                          int to) const {
    const auto factor = [&](int least) {
      const double before = kick.now > 0 ? half_step(from > least ? from : least) : 0;
      const double after = to >= 0 ? half_step(to > least ? to : least) : 0;
      return kick.rate.factor(kick.now - before, before + after);
    };
    if (is_active) velocity = multiply_add(factor(0), forces.accelerations[row].force, velocity);
    if (forces.fast_terms != nullptr && (is_active || pulls_all()))
      velocity = multiply_add(factor(kick.pull_level), forces.fast_terms[row].force, velocity);
    return velocity;
  }

  /// The velocity between the two.
  GPUSIM_HD Vec3 operator()(std::int64_t slot) const {
    return kicked(particles.velocity(slot), particles[Field::row][slot], kick.active.has(slot),
                  levels[slot], -1);
  }
};

struct KickOnLevel {
  LevelKicks kicks;
  Encounters encounters;
  float* needs;
  std::uint32_t* counts;

  struct Need {
    float level;     ///< As in kStepNeedColumn.
    bool is_smooth;  ///< Or else it rises and falls as neighbours pass.
  };

  [[nodiscard]] GPUSIM_HD Need need_of(std::int64_t slot, Row row, float asked_rate2) const {
    const StepRule& rule = kicks.kick.rule;
    const ForceField& forces = kicks.forces;
    const Vec3 velocity = kicks(slot);
    const Vec3 own = forces.accelerations[row].force;
    const bool counts_pull = forces.fast_terms != nullptr && !rule.ignores_pull;
    const double strength =
        strength_of(counts_pull ? multiply_add(1, forces.fast_terms[row].force, own) : own);
    const double smooth_rate2 = fmax(rule.host_rate2(forces, row, velocity), double{asked_rate2});
    const Encounters::Seen seen =
        encounters.perturbers.list == nullptr
            ? Encounters::Seen{}
            : encounters.seen_by(rule, slot, velocity, own, !encounters.is_heavy(slot));
    const double rate2 =
        fmax(fmax(smooth_rate2, seen.rate2), double{rule.approach_rate2(strength, velocity)});
    const double steps2 =
        fmax(rule.by_acceleration * strength / encounters.softening.softening_radius(row),
             rule.by_rate * rate2);
    return {log2f(static_cast<float>(steps2) + 1e-30F) / 2,
            seen.is_orbit || 4 * rule.by_rate * smooth_rate2 > steps2};
  }

  /// A force that changes fast is that of a passing neighbour. Amid the softening it is 0, and
  /// would alone allow a step over the pull back on the way out, so that the pair gains energy.
  /// So a step is held to the time in which the force changes by a half, but is never much shorter
  /// than the force itself asks for now, or did a step ago.
  [[nodiscard]] GPUSIM_HD static float need_in_passing(float now, float before, float slope) {
    return lesser(log2f(fabsf(slope) / 0.3F + 1e-30F), greater(now, before) + 0.5F);
  }

  /// The coarsest whose step is short enough at its own middle, if the need goes on changing as it
  /// did in the last step. A step would be chosen alike if time ran backwards, so orbits do not
  /// drift. In a crowd a fall of the need does not last, and is not counted on. A step may be a
  /// rounding error too long.
  [[nodiscard]] GPUSIM_HD int level_for(const Need& need, float last_need, int last_level) const {
    const LevelKick& kick = kicks.kick;
    const float last_base = kick.now > 0 ? 1 : kick.last_base_step;
    const float before = last_base == 0 ? need.level : last_need - log2f(last_base);
    const float slope =
        last_base == 0
            ? 0
            : (need.level - before) / (last_base * static_cast<float>(2 * half_step(last_level)));
    const bool watches_pairs = need.is_smooth || encounters.perturbers.list != nullptr;
    const float least = watches_pairs ? 0 : need_in_passing(need.level, before, slope);
    int level = kick.least_level;
    for (; level < kick.most_level; ++level) {
      const float ahead = lesser(
          greater(slope * static_cast<float>(half_step(level)), need.is_smooth ? -0.5F : 0), 1);
      if (!(greater(need.level + ahead, least) > static_cast<float>(level) + 0.001F)) break;
    }
    return level;
  }

  GPUSIM_HD void step(std::int64_t slot, float asked_rate2) const {
    const LevelKick& kick = kicks.kick;
    const AnyView& particles = kicks.particles;
    const bool is_active = kick.active.has(slot);
    if (!is_active && !kicks.pulls_all()) return;
    const Row row = particles[Field::row][slot];
    const int from = kicks.levels[slot];
    int to = kick.now < 1 ? from : -1;
    if (is_active && kick.now < 1) {
      const Need need = need_of(slot, row, asked_rate2);
      to = level_for(need, needs[slot], from);
      needs[slot] = need.level;
      kicks.levels[slot] = static_cast<std::uint8_t>(to);
      count_on_level(counts, slot, to);
    }
    particles.kick(slot, [&](const auto& stored) {
      const auto velocity = kicks.kicked(stored, row, is_active, from, to);
      if (kick.far_kick == 0) return velocity;
      return multiply_add(kick.far_kick, kicks.forces.far_acceleration(particles, slot).force,
                          velocity);
    });
  }

  /// Heavy bodies wait for what the others ask of them.
  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (!encounters.is_heavy(slot)) step(slot, 0);
  }
};

struct KickHeavyOnLevel {
  KickOnLevel each;

  GPUSIM_HD void operator()(std::int64_t index) const {
    if (index >= each.encounters.count()) return;
    const Perturber& body = each.encounters.perturbers.list[index];
    if (body.is_heavy) each.step(body.slot, as_float(body.asked_rate2));
  }
};

struct CountLevel {
  const std::uint8_t* levels;
  std::uint32_t* counts;

  GPUSIM_HD void operator()(std::int64_t slot) const { count_on_level(counts, slot, levels[slot]); }
};

struct ListActive {
  ActiveSet active;
  std::uint32_t* slots;

  [[nodiscard]] GPUSIM_HD bool keeps(std::int64_t slot) const { return active.has(slot); }
  GPUSIM_HD void store(std::uint32_t place, std::int64_t slot) const {
    slots[place] = static_cast<std::uint32_t>(slot);
  }
};

}  // namespace

void LevelKicker::list(Workspace& work, ActiveSet& active) {
  if (active.count >= active_slots_.size()) return;
  std::uint32_t* slots = active_slots_.data() + 1;
  select_each(work.device, work.problem.count, ListActive{active, slots}, active_slots_.data());
  active.slots = slots;
}

LevelCounts LevelKicker::kick(Workspace& work, const ForceField& forces, const LevelKick& kick,
                              const Perturbers& perturbers) {
  ParticleStore& particles = work.particles;
  Softening softening = work.problem.softening;
  softening.global_indices = particles.global_indices();
  const bool begins_steps = kick.now < 1;
  const Perturbers seen = begins_steps ? perturbers : Perturbers{};
  const KickOnLevel each{{particles.view(), forces, kick, particles[kStepLevelColumn].first},
                         {particles.view(), softening, seen, kick.rule.gravity},
                         particles[kStepNeedColumn].first,
                         counts_.data()};
  if (begins_steps) work.device.clear(counts_.data(), counts_.bytes());
  list_perturbers(particles, each.encounters, each.kicks);
  for_each_active(work.device, each.kicks.pulls_all() ? ActiveSet{} : kick.active,
                  work.problem.count, each);
  if (seen.choice.least_heavy < INFINITY)
    for_each(work.device, seen.capacity, KickHeavyOnLevel{each});
  return begins_steps ? read_counts(work.device) : LevelCounts{};
}

LevelCounts LevelKicker::count(Workspace& work) {
  work.device.clear(counts_.data(), counts_.bytes());
  for_each(work.device, work.problem.count,
           CountLevel{work.particles[kStepLevelColumn].first, counts_.data()});
  return read_counts(work.device);
}

LevelCounts LevelKicker::read_counts(Device& device) const {
  LevelCounts counts{};
  const std::vector<std::uint32_t> copies = download(device, counts_.data(), counts_.size());
  for (std::size_t i = 0; i < copies.size(); ++i) counts[i % kLevels] += copies[i];
  return counts;
}

}  // namespace gpusim
