#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

#include "io/checkpoint/entries.hpp"
#include "kernels/backend/counting_device.hpp"
#include "sim/engine/job.hpp"
#include "sim/integrators/adaptive_steps.hpp"
#include "sim/integrators/base_step.hpp"
#include "sim/integrators/early_steps.hpp"
#include "sim/integrators/perturber_list.hpp"
#include "sim/integrators/shared_steps.hpp"

namespace gpusim {

GPUSIM_ENTRIES(EarlySteps::State, are_over, longest, has_step_gains)
GPUSIM_ENTRIES(StepLevel, particles, steps)
GPUSIM_ENTRIES(BaseStep::Place, start, end, tick)

namespace {

/// What a base step holds to from its start.
struct BaseStepChoices {
  int coarsest_level = 0;
  int pull_level = 0;  ///< A host kicks all particles at least as often as on this one.
  double speed = 0;    ///< As in LongestSteps.
};

GPUSIM_ENTRIES(BaseStepChoices, coarsest_level, pull_level, speed)

/// The leapfrog with a step for each particle: the base step over a power of two. A step() goes to
/// the next moment at which any particle's step ends. Only at the end of a base step do positions
/// and velocities share a time.
class IndividualSteps final : public SharedSteps {
 public:
  explicit IndividualSteps(const Plan& plan)
      : SharedSteps(plan.config), plan_(plan), early_(plan), perturbers_(plan) {}

  void step(const System& system, const StopsAt& /*stops_at*/) override {
    if (!kicker_) kicker_.emplace(system.domain.workspace().device, plan_.problem);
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
    if (base_step_->is_done()) return end_base_step(system);
    if (plan_.problem.ranks.are_several() && can_be_saved()) {
      system.domain.balance_and_migrate();
      are_levels_counted_ = false;
    }
  }

  [[nodiscard]] bool offers(Need need) const override {
    return need == Need::positions || !base_step_;
  }

  /// A resume puts each particle in its own slab and sorts its tree, so an unbroken run must do
  /// those too.
  [[nodiscard]] bool can_be_saved() const override {
    if (!base_step_) return true;
    return plan_.problem.ranks.are_several() ? short_steps_ % kStepsAmongRanks == 0 : !may_refit();
  }

  Velocities synchronise(const System& system, Need need) override {
    if (need >= Need::forces) find_all(system, early_.state.are_over);
    return {{}, state_.time};
  }

  [[nodiscard]] StepCounts counts(std::int64_t /*particles*/) const override { return counts_; }

  [[nodiscard]] ColumnSpecs columns() const override { return {kStepLevelColumn, kStepNeedColumn}; }
  [[nodiscard]] std::uint64_t device_bytes() const override {
    return bytes_held_by<LevelKicker>(plan_.problem) + perturbers_.bytes();
  }

  [[nodiscard]] Entries save() const override {
    Entries entries = SharedSteps::save();
    entries.update({{"early_steps", early_.state},
                    {"spread", step_ratio_},
                    {"are_forces_counted", are_forces_counted_},
                    {"particle_forces", counts_.particle_forces},
                    {"levels", counts_.levels},
                    {"last_base_step", last_length_}});
    if (base_step_) {
      entries.update({{"base_step", base_step_->place()},
                      {"base_step_choices", choices_},
                      {"short_steps", short_steps_}});
    }
    return entries;
  }

  void load(const Entries& entries) override {
    SharedSteps::load(entries);
    load_entry(entries, "early_steps", early_.state);
    load_entry(entries, "spread", step_ratio_);
    load_entry(entries, "are_forces_counted", are_forces_counted_);
    load_entry(entries, "particle_forces", counts_.particle_forces);
    load_entry(entries, "levels", counts_.levels);
    load_entry(entries, "last_base_step", last_length_);
    if (!entries.contains("base_step")) return;
    base_step_.emplace(plan_, entries["base_step"].get<BaseStep::Place>());
    load_entry(entries, "base_step_choices", choices_);
    load_entry(entries, "short_steps", short_steps_);
    are_levels_counted_ = false;
  }

 private:
  static constexpr std::int64_t kStepsAmongRanks = 64;  ///< From one chance to save to the next.
  static constexpr std::int64_t kStepsOfLeaves = 4;
  static constexpr std::int64_t kLeastRefitted = 4096;

  /// In a cosmological field, the mesh's steps are so many times those under shared steps. That
  /// costs P(k) about 0.1 % at the Nyquist frequency. Fewer particles may be single orbits.
  static constexpr double kMeshStepsInField = 2;
  static constexpr std::int64_t kLeastInField = 4096;

  [[nodiscard]] bool has_long_range() const { return plan_.problem.method == Method::treepm; }
  [[nodiscard]] double next_stop() const { return schedule_.time(state_.interval + 1); }

  /// Few particles gain nothing from steps that differ, and their orbits lose much. In a small
  /// cluster of like stars, the two of a passing pair would be kicked unequally, which heats it.
  [[nodiscard]] bool are_shared() const {
    return plan_.problem.count < (perturbers_.choice().has_any() ? 32 : 256) && !has_long_range();
  }

  /// Without a mesh, it bounds how long the speeds at a base step's start must serve.
  [[nodiscard]] std::int64_t largest_step_ratio() const {
    if (perturbers_.choice().has_any() && !are_shared()) return 64;
    const auto by_count = static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(plan_.problem.count / 16)));
    return std::clamp<std::int64_t>(by_count, 1, has_long_range() ? 1 << 20 : 64);
  }

  [[nodiscard]] std::int64_t active_among(const LevelCounts& on_level) const {
    return static_cast<std::int64_t>(
        std::reduce(on_level.begin() + base_step_->least_level(), on_level.end()));
  }

  /// Whether the next forces may come from the leaves of the last tree. Those slow the walk as
  /// their bodies part, which matters less than a sort where few particles are active.
  [[nodiscard]] bool may_refit() const {
    const Problem& problem = plan_.problem;
    return problem.method == Method::tree && problem.count >= kLeastRefitted &&
           are_levels_counted_ && short_steps_ % kStepsOfLeaves != 0 &&
           active_among(all_on_level_) < problem.count / 2;
  }

  [[nodiscard]] int deepest_level() const {
    int level = kLevels - 1;
    while (level > choices_.pull_level && all_on_level_[level] == 0) --level;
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
    // A run that is continued from a snapshot knows nothing of its particles' last steps.
    last_length_ = base_step_ && time != next_stop() ? base_step_->length() : 0;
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

  [[nodiscard]] double end_of_base_step(const LongestSteps& longest, double coarsest) const {
    if (are_shared()) return step_toward(state_, next_stop(), longest.step);
    if (!has_long_range())
      return step_by_halving(state_, schedule_.time(state_.interval), next_stop(), coarsest);
    // Where the ratio is at its limit, one step of the mesh may span several of the coarsest.
    const bool is_at_limit = step_ratio_ == largest_step_ratio();
    const bool is_field = plan_.universe.cosmology && plan_.problem.count >= kLeastInField;
    const double far_step = longest.far_step * (is_field ? kMeshStepsInField : 1);
    return step_toward(state_, next_stop(), is_at_limit ? far_step : std::min(far_step, coarsest));
  }

  void begin_base_step(const System& system) {
    find_all_for_step(system);
    const ReadoutSource source = system.forces.source();
    LongestSteps longest;
    system.domain.clock().time("step_size", "", [&] {
      longest = longest_steps(plan_, state_, system.sums, source, perturbers_.of(system));
    });
    state_.last_step = longest.memory;
    const double coarsest = longest.step * static_cast<double>(step_ratio_);
    base_step_.emplace(plan_, BaseStep::Place{state_.time, end_of_base_step(longest, coarsest)});
    short_steps_ = 0;
    choices_ = {.coarsest_level = base_step_->level_of(coarsest), .speed = longest.speed};
    // Between its kicks a particle moves on a chord of its orbit in the host. So that the others
    // find it where it should be, the host alone kicks it more often, but adds no steps for that.
    if (ignores_pull(plan_, source.forces))
      choices_.pull_level = base_step_->level_of(std::max(longest.step, longest.pulled_step));

    order(system.domain);
    kick(system, {}, long_range_kick(0));
    note_levels();
  }

  /// The next base step may be twice the coarsest that any particle takes in this one.
  void note_levels() {
    int level = choices_.coarsest_level;
    while (all_on_level_[level] == 0) ++level;
    step_ratio_ = std::clamp<std::int64_t>(2 * step_ratio_ >> (level - choices_.coarsest_level), 1,
                                           largest_step_ratio());
    for (std::size_t i = 0; i < counts_.levels.size(); ++i)
      counts_.levels[i].particles = static_cast<std::int64_t>(all_on_level_[i]);
  }

  void kick_active(const System& system) {
    const bool refits = may_refit();
    const bool is_afresh = !std::exchange(are_levels_counted_, true);
    if (is_afresh) {
      order(system.domain);
      all_on_level_ = own_on_level_ = kicker_->count(system.domain.workspace());
      plan_.problem.ranks.sum_all(all_on_level_);
    }
    const int least = base_step_->least_level();
    ActiveSet active{.levels = system.domain.particles()[kStepLevelColumn].first,
                     .least_level = least,
                     .count = active_among(own_on_level_),
                     .may_refit = refits};
    system.domain.clock().time("pack", "",
                               [&] { kicker_->list(system.domain.workspace(), active); });
    if (is_afresh && plan_.problem.ranks.are_several()) {
      system.forces.find(state_.time, false);  // The slabs' work is counted from here.
    } else {
      system.forces.find_active(state_.time, active,
                                least > choices_.pull_level ? active : ActiveSet{});
    }
    count_evaluation(active_among(all_on_level_));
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
    const ForceField forces = system.forces.source().forces;
    Perturbers perturbers = perturbers_.of(system);
    if (are_shared()) perturbers = {};
    const LevelKick kick{.active = active,
                         .now = base_step_->share(),
                         .rate = base_step_->kick_rate(),
                         .far_kick = far_kick,
                         .least_level = std::max(active.least_level, choices_.coarsest_level),
                         .most_level = are_shared() ? 0 : kLevels - 1,
                         .pull_level = choices_.pull_level,
                         .last_base_step = static_cast<float>(last_length_ / base_step_->length()),
                         .rule = step_rule(plan_, state_.time, base_step_->length(), choices_.speed,
                                           forces, perturbers)};
    LevelCounts begun{};
    system.domain.clock().time("kick", "", [&] {
      begun = kicker_->kick(system.domain.workspace(), forces, kick, perturbers);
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
  PerturberList perturbers_;
  double last_length_ = 0;       ///< Of the last base step; 0 if it tells nothing.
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
  bool are_levels_counted_ = true;
  BaseStepChoices choices_;
  std::int64_t short_steps_ = 0;
};

const PropagatorRegistration individual_steps_registration(
    [](const Plan& plan) -> std::unique_ptr<Propagator> {
      if (!plan.config.has_individual_steps()) return nullptr;
      return std::make_unique<IndividualSteps>(plan);
    });

}  // namespace

}  // namespace gpusim
