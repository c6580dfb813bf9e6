#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

#include "io/checkpoint/entries.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/engine/job.hpp"
#include "sim/integrators/adaptive_steps.hpp"
#include "sim/integrators/early_steps.hpp"
#include "sim/integrators/shared_steps.hpp"

namespace gpusim {

GPUSIM_ENTRIES(EarlySteps::State, are_over, longest, has_step_gains)
GPUSIM_ENTRIES(StepLevel, particles, steps)

namespace {

/// The time line of individual steps, from one moment at which all of them end to the next. It is
/// counted in ticks, which are the steps of the deepest level that there can be.
class BaseStep {
 public:
  /// Between those times of the run. With p = a^2 dx/dt and g the comoving pair sum, dp = g dt / a
  /// and dx = p dt / a^2.
  BaseStep(const ParticleSystem& system, double start, double end) : start_(start), end_(end) {
    const Universe& universe = system.universe;
    const auto rate = [&](int power, double unit) {
      const auto at = [&](double a) {
        if (!universe.cosmology) return unit * length();
        return unit * length() /
               (std::pow(a, power + 1) * universe.hubble_constant *
                Background(*universe.cosmology).expansion_rate(a));
      };
      return StepRate::through(at(start), at((start + end) / 2), at(end));
    };
    const Scales& scales = system.scales;
    kick_rate_ = rate(1, scales.force / scales.momentum);
    drift_rate_ = rate(2, scales.momentum / scales.length);
  }

  [[nodiscard]] double length() const { return end_ - start_; }
  [[nodiscard]] double time() const { return is_done() ? end_ : start_ + share() * length(); }
  [[nodiscard]] double share() const { return static_cast<double>(tick_) / kTicks; }
  [[nodiscard]] bool is_done() const { return tick_ == kTicks; }

  /// Steps on this level and the deeper ones end now, and may begin.
  [[nodiscard]] int least_level() const { return kLevels - 1 - std::countr_zero(tick_ | kTicks); }

  [[nodiscard]] const StepRate& kick_rate() const { return kick_rate_; }

  /// Goes on by a step of that level. Returns the factor of its drift.
  float advance(int level) {
    const float drift = drift_rate_.factor(share(), std::ldexp(1.0, -level));
    tick_ += kTicks >> level;
    return drift;
  }

 private:
  static constexpr std::uint64_t kTicks = std::uint64_t{1} << (kLevels - 1U);

  double start_, end_;
  StepRate kick_rate_, drift_rate_;
  std::uint64_t tick_ = 0;
};

/// The leapfrog with a step for each particle: the base step over a power of two. A step() goes to
/// the next moment at which any particle's step ends. At the end of a base step, positions and
/// velocities share a time and no level outlasts it, so only there is the run saved.
class IndividualSteps final : public SharedSteps {
 public:
  explicit IndividualSteps(const Plan& plan)
      : SharedSteps(plan.config), plan_(plan), early_(plan) {}

  void step(const System& system, const StopsAt& /*stops_at*/) override {
    if (!kicker_) kicker_.emplace(system.domain.workspace().device);
    if (early_.need_forces(system.forces, state_.time)) {
      find_all_for_step(system);
      early_.choose(system, state_.time);
    }
    system.domain.clock().enter_loop();
    if (!early_.state.are_over) return take_early_step(system);
    if (base_step_) {
      kick_active(system);
    } else {
      begin_base_step(system);
    }
    const float drift = base_step_->advance(deepest_level());
    system.domain.drift({.drift = drift}, {state_.time, base_step_->time()});
    state_.time = base_step_->time();
    ++state_.step;
    ++short_steps_;
    if (base_step_->is_done()) end_base_step(system);
  }

  [[nodiscard]] bool offers(Need need) const override {
    return need == Need::positions || !base_step_;
  }

  [[nodiscard]] bool can_be_saved() const override { return !base_step_; }

  Velocities synchronise(const System& system, Need need) override {
    if (need >= Need::forces) find_all(system, early_.state.are_over);
    return {{}, state_.time};
  }

  [[nodiscard]] StepCounts counts(std::int64_t /*particles*/) const override { return counts_; }

  [[nodiscard]] ColumnSpecs columns() const override { return {kStepLevelColumn}; }
  [[nodiscard]] std::uint64_t device_bytes() const override { return LevelKicker::kBytes; }

  [[nodiscard]] Entries save() const override {
    Entries entries = SharedSteps::save();
    entries.update({{"early_steps", early_.state},
                    {"spread", step_ratio_},
                    {"are_forces_counted", are_forces_counted_},
                    {"particle_forces", counts_.particle_forces},
                    {"levels", counts_.levels}});
    return entries;
  }

  void load(const Entries& entries) override {
    SharedSteps::load(entries);
    load_entry(entries, "early_steps", early_.state);
    load_entry(entries, "spread", step_ratio_);
    load_entry(entries, "are_forces_counted", are_forces_counted_);
    load_entry(entries, "particle_forces", counts_.particle_forces);
    load_entry(entries, "levels", counts_.levels);
  }

 private:
  /// A margin, so that few particles fall below the shortest step as their forces change.
  static constexpr double kSlack = 0.9;

  [[nodiscard]] bool has_long_range() const { return plan_.problem.method == Method::treepm; }
  [[nodiscard]] double next_stop() const { return schedule_.time(state_.interval + 1); }

  /// Few particles gain nothing from steps that differ, and their orbits lose much. Without a mesh,
  /// it also bounds the wait for a checkpoint.
  [[nodiscard]] std::int64_t largest_step_ratio() const {
    const auto by_count = static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(plan_.problem.count / 16)));
    return std::clamp<std::int64_t>(by_count, 1, has_long_range() ? 1 << 20 : 64);
  }

  [[nodiscard]] int deepest_level() const {
    int level = kLevels - 1;
    while (level > 0 && all_on_level_[level] == 0) --level;
    return level;
  }

  void count_evaluation(std::int64_t particles) {
    ++evaluations_;
    counts_.particle_forces += particles;
  }

  /// Forces that only an observer or a resume needs are no part of the loop.
  void find_all(const System& system, bool serve_a_step) {
    if (std::exchange(has_forces_, true)) return system.forces.restore();
    StageClock& clock = system.domain.clock();
    serve_a_step && !are_forces_counted_ ? clock.enter_loop() : clock.leave_loop();
    order(system.domain);
    const auto find = [&] { system.forces.find(state_.time, true); };
    are_forces_counted_ ? clock.time_as_one("resume_forces", find) : find();
  }

  /// Forces outlast it, since they are kept by row.
  void order(Domain& domain) {
    if (std::exchange(ordered_step_, state_.step) != state_.step)
      domain.order(orderings_++, is_at_end() ? 0 : kGuessedSteps);
  }

  void find_all_for_step(const System& system) {
    find_all(system, true);
    system.domain.clock().enter_loop();
    if (!std::exchange(are_forces_counted_, true)) count_evaluation(plan_.problem.count);
  }

  void arrive_at(double time) {
    const StepMemory memory = state_.last_step;
    state_ =
        TimeState::synchronous(state_.step, state_.interval + (time == next_stop() ? 1 : 0), time);
    state_.last_step = memory;
    has_forces_ = are_forces_counted_ = false;
  }

  void take_early_step(const System& system) {
    if (has_forces_) system.domain.workspace().patches.take_cost();  // It is no step's.
    arrive_at(early_.step(system, state_, next_stop()));
    ++state_.step;
    count_evaluation(plan_.problem.count);
  }

  void begin_base_step(const System& system) {
    find_all_for_step(system);
    LongestSteps longest;
    system.domain.clock().time("step_size", "", [&] {
      longest = longest_steps(plan_, state_, system.sums, system.forces.source());
    });
    state_.last_step = longest.memory;
    speed_ = longest.speed;
    const double coarsest = longest.step * static_cast<double>(step_ratio_);
    // Where the ratio is at its limit, one step of the mesh may span several of the coarsest.
    const double wanted = !has_long_range() ? (step_ratio_ > 1 ? kSlack : 1) * coarsest
                          : step_ratio_ < largest_step_ratio()
                              ? std::min(longest.far_step, coarsest)
                              : longest.far_step;
    const double end = step_toward(state_, next_stop(), wanted);
    base_step_.emplace(plan_, state_.time, end);
    short_steps_ = 0;
    coarsest_level_ = 0;
    while (coarsest_level_ < kLevels - 1 &&
           std::ldexp(base_step_->length(), -coarsest_level_) > 1.001 * coarsest) {
      ++coarsest_level_;
    }

    order(system.domain);
    kick(system, {}, long_range_kick(0));
    note_levels();
  }

  /// The next base step may be twice the coarsest that any particle takes in this one.
  void note_levels() {
    int level = coarsest_level_;
    while (all_on_level_[level] == 0) ++level;
    step_ratio_ = std::clamp<std::int64_t>(2 * step_ratio_ >> (level - coarsest_level_), 1,
                                           largest_step_ratio());
    for (std::size_t i = 0; i < counts_.levels.size(); ++i)
      counts_.levels[i].particles = static_cast<std::int64_t>(all_on_level_[i]);
  }

  void kick_active(const System& system) {
    const int least = base_step_->least_level();
    const auto count = [&](const LevelCounts& on_level) {
      return static_cast<std::int64_t>(std::reduce(on_level.begin() + least, on_level.end()));
    };
    const ActiveSet active{system.domain.particles()[kStepLevelColumn].first, least,
                           count(own_on_level_)};
    system.forces.find_active(state_.time, active);
    count_evaluation(count(all_on_level_));
    kick(system, active, 0);
  }

  void end_base_step(const System& system) {
    arrive_at(base_step_->time());
    state_.last_step.allowed *= std::pow(kMostGrowth, std::min<std::int64_t>(short_steps_, 64) - 1);
    if (plan_.problem.ranks.are_several()) system.domain.balance_and_migrate();
    system.forces.find(state_.time, true);
    count_evaluation(plan_.problem.count);
    has_forces_ = are_forces_counted_ = true;
    kick(system, {}, long_range_kick(0.5));
    base_step_.reset();
  }

  [[nodiscard]] float long_range_kick(double from) const {
    return has_long_range() ? base_step_->kick_rate().factor(from, 0.5) : 0;
  }

  /// Ends the steps of the active particles, and begins their next.
  void kick(const System& system, const ActiveSet& active, float far_kick) {
    LevelKick kick{
        active, base_step_->share(), base_step_->kick_rate(), far_kick,
        level_rule(plan_, state_.time, base_step_->length(), speed_, system.forces.source())};
    kick.rule.least_level = std::max(active.least_level, coarsest_level_);
    LevelCounts begun{};
    system.domain.clock().time("kick", "", [&] {
      begun = kicker_->kick(system.domain.workspace(), system.forces.source().forces, kick);
    });
    if (base_step_->is_done()) return;
    std::copy(begun.begin() + active.least_level, begun.end(),
              own_on_level_.begin() + active.least_level);
    plan_.problem.ranks.sum_all(begun);
    std::copy(begun.begin() + active.least_level, begun.end(),
              all_on_level_.begin() + active.least_level);
    if (begun.back() > 0) refuse_step(state_, std::ldexp(base_step_->length(), 1 - kLevels));
    counts_.levels.resize(std::max<std::size_t>(counts_.levels.size(), deepest_level() + 1));
    for (std::size_t i = 0; i < counts_.levels.size(); ++i)
      counts_.levels[i].steps += static_cast<std::int64_t>(begun[i]);
  }

  const Plan& plan_;
  EarlySteps early_;
  std::int64_t step_ratio_ = 1;  ///< The coarsest step that is allowed, over the shared one.
  StepCounts counts_;
  std::int64_t ordered_step_ = -1;
  std::int64_t orderings_ = 0;
  bool has_forces_ = false;  ///< For all particles, at the state's time.
  bool are_forces_counted_ = false;

  // Within a base step.
  std::optional<BaseStep> base_step_;
  std::optional<LevelKicker> kicker_;
  LevelCounts own_on_level_{}, all_on_level_{};  ///< Of this rank, and of all.
  int coarsest_level_ = 0;
  double speed_ = 0;
  std::int64_t short_steps_ = 0;
};

const PropagatorRegistration individual_steps_registration(
    [](const Plan& plan) -> std::unique_ptr<Propagator> {
      if (!plan.config.has_individual_steps()) return nullptr;
      return std::make_unique<IndividualSteps>(plan);
    });

}  // namespace

}  // namespace gpusim
