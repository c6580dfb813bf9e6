#include <algorithm>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "io/checkpoint/entries.hpp"
#include "io/input/fault.hpp"
#include "kernels/backend/counting_device.hpp"
#include "kernels/hermite/point_masses.hpp"
#include "sim/engine/stalled_run.hpp"
#include "sim/external/host.hpp"
#include "sim/gravity/external_term.hpp"
#include "sim/integrators/shared_steps.hpp"

namespace gpusim {
namespace {

using hermite::Pass;
using hermite::Ticks;

/// From one time of the schedule to the next. The stars start it from what the particle store
/// holds, so a snapshot of that time is the whole state of the run.
struct Stretch {
  double start = 0;  ///< In the run's time.
  double tick = 0;   ///< In internal time; 0 until the stars have started.
  Ticks now = 0;     ///< Of the last block,
  Ticks next = 0;    ///< and of the next.
};

/// The pace of the run is judged once in many blocks, so that a close passage is no stall.
struct Pace {
  double since = 0;
  std::int64_t blocks = 0;
  bool has_stalled = false;
};

GPUSIM_ENTRIES(Stretch, start, tick, now, next)
GPUSIM_ENTRIES(Pace, since, blocks, has_stalled)

/// Point masses on block steps. A step() takes as many blocks as make a few steps for each star.
/// The stars then stand at times of their own, from which observers get a copy at one time.
class HermiteSteps final : public SharedSteps {
 public:
  explicit HermiteSteps(const Plan& plan)
      : SharedSteps(plan.config),
        plan_(plan),
        host_(host_in_one_part(plan).value()),
        time_unit_(plan.scales.length / plan.scales.momentum),
        pace_{.since = state_.time} {}

  void step(const System& system, const StopsAt& /*stops_at*/) override {
    prepare(system);
    system.domain.clock().enter_loop();
    system.domain.clock().time("hermite", "", [&] { advance(system.domain.workspace()); });
    is_read_ = stretch_.tick == 0;
    motion_.reset();
    ++state_.step;
    check_pace();
  }

  [[nodiscard]] bool offers(Need /*need*/) const override { return true; }

  Velocities synchronise(const System& system, Need need) override {
    prepare(system);
    StageClock& clock = system.domain.clock();
    clock.leave_loop();
    if (!std::exchange(is_read_, true)) {
      clock.time("synchronise", "", [&] { read(system.domain.workspace(), stretch_.now); });
    }
    if (need >= Need::forces && !motion_) {
      clock.time("potential", "", [&] { measure(system.sums); });
      system.forces.adopt(state_.time, stars_->accelerations(), *motion_);
    }
    return {{}, state_.time};
  }

  [[nodiscard]] StepCounts counts(std::int64_t /*particles*/) const override {
    return {particle_forces_};
  }
  [[nodiscard]] ColumnSpecs columns() const override { return {hermite::kStateColumn}; }
  [[nodiscard]] std::uint64_t device_bytes() const override {
    return bytes_held_by<hermite::PointMasses>(DeviceKind::gpu, plan_.problem.count,
                                               host_tables(plan_));
  }

  [[nodiscard]] Entries save() const override {
    Entries entries = SharedSteps::save();
    entries.update({{"stretch", stretch_}, {"pace", pace_}, {"particle_forces", particle_forces_}});
    return entries;
  }

  void load(const Entries& entries) override {
    SharedSteps::load(entries);
    pace_.since = state_.time;
    load_entry(entries, "stretch", stretch_);
    load_entry(entries, "pace", pace_);
    load_entry(entries, "particle_forces", particle_forces_);
    is_read_ = stretch_.tick == 0;
  }

 private:
  /// G times one of the run's units of mass, in internal units.
  [[nodiscard]] double gravity() const {
    const Scales& scales = plan_.scales;
    return plan_.universe.gravitational_constant /
           (scales.length * scales.momentum * scales.momentum);
  }

  void prepare(const System& system) {
    if (stars_) return;
    if (!are_all_external(system.forces.terms())) {
      refuse(
          "time.integrator: \"hermite\" takes no force terms of a program's own; give a "
          "gravity.softening above 0, and leave the integrator out");
    }
    Workspace& work = system.domain.workspace();
    std::vector<double> masses(plan_.problem.count);
    for (std::int64_t row = 0; row < std::ssize(masses); ++row)
      masses[row] = gravity() * plan_.labels->mass(row);
    const double softening = largest_softening(plan_.config.gravity.softening, plan_.labels->types);
    stars_.emplace(work.device, work.device.kind(), plan_.problem.count, host_tables(plan_));
    stars_->set_masses(masses, softening / plan_.scales.length);
    stretch_.tick > 0 ? stars_->restore(work.particles) : stars_->start_from(work.particles);
  }

  [[nodiscard]] double end() const { return schedule_.time(state_.interval + 1); }
  [[nodiscard]] Ticks stop() const {
    return std::llround((end() - stretch_.start) / time_unit_ / stretch_.tick);
  }

  hermite::Progress run(Pass pass, Ticks first) {
    return stars_->run({.stars = {},
                        .pass = pass,
                        .first = first,
                        .stop = stop(),
                        .most_steps = std::max<std::int64_t>(8 * plan_.problem.count, 256),
                        .tick = stretch_.tick,
                        .start_time = stretch_.start / time_unit_,
                        .angle = std::sqrt(*plan_.config.time.accuracy),
                        .host = host_});
  }

  void take(Pass pass, Ticks first) {
    const hermite::Progress progress = run(pass, first);
    evaluations_ += progress.blocks;
    pace_.blocks += progress.blocks;
    particle_forces_ += progress.steps;
    stretch_.next = progress.next;
    if (progress.blocks > 0) stretch_.now = progress.now;
    if (stretch_.now == 0 && stretch_.next < 0) report_collision();
    // Rounding must not make it a time of the schedule.
    const double time =
        stretch_.start + static_cast<double>(stretch_.now) * stretch_.tick * time_unit_;
    state_.time = state_.kicked_to = std::min(std::max(time, std::nextafter(stretch_.start, end())),
                                              std::nextafter(end(), stretch_.start));
    if (stretch_.next < 0) report_collision();
  }

  void read(Workspace& work, Ticks time) {
    run(Pass::read, time);
    stars_->write_now(work.particles);
  }

  void advance(Workspace& work) {
    if (stretch_.tick == 0) {
      const int bits = std::ilogb((end() - state_.time) / time_unit_) + 1;
      stretch_ = {state_.time, std::ldexp(1.0, bits - hermite::kTickBits)};
      take(Pass::start, 0);
      take(Pass::start, 0);
    }
    take(Pass::steps, stretch_.next);
    if (stretch_.next <= stop()) return stars_->save(work.particles);
    read(work, stop());
    ++evaluations_;
    particle_forces_ += plan_.problem.count;
    stars_->start_from(work.particles);
    state_ = TimeState::synchronous(state_.step, state_.interval + 1, end());
    stretch_ = {};
  }

  /// In the units of sum_motion().
  void measure(const FoldScratch& sums) {
    const Scales& scales = plan_.scales;
    const double per_potential = scales.momentum * scales.momentum / scales.potential;
    const double per_mass = 1 / (gravity() * scales.mass_unit);
    MotionSums motion = stars_->measure(sums, host_, state_.time / time_unit_, per_potential);
    motion.twice_kinetic *= per_mass;
    motion.twice_potential *= per_mass * per_potential;
    for (double& sum : motion.momentum) sum *= per_mass;
    for (double& sum : motion.angular_momentum) sum *= per_mass;
    motion_ = motion;
  }

  [[nodiscard]] double users_time() const {
    return plan_.config.time.runs_backwards() ? 0 - state_.time : state_.time;
  }

  [[nodiscard]] std::string names_of(const hermite::PointMasses::Pair& pair) const {
    const auto [first, second] = std::minmax(pair.rows[0], pair.rows[1]);
    return fmt::format("the particles with ids {} and {}", plan_.labels->id(first),
                       plan_.labels->id(second));
  }

  [[noreturn]] void report_collision() const {
    const auto pair = stars_->fastest_pair();
    throw std::runtime_error(fmt::format(
        "at t = {:.9g}, {} collide, or one falls into the centre of an external potential: they "
        "are {:.2g} apart, and no step is short enough. Point masses do not merge: give them a "
        "size as gravity.softening, with time.integrator = \"hermite\", or end the run sooner",
        users_time(), names_of(pair), pair.distance * plan_.scales.length));
  }

  void check_pace() {
    constexpr std::int64_t kJudgedBlocks = 1 << 20;
    constexpr double kMostBlocks = 4e9;  // A quarter of an hour for two stars; a day for thousands.
    if (pace_.blocks < kJudgedBlocks || pace_.has_stalled) return;
    const double left = schedule_.time(schedule_.steps()) - state_.time;
    const double blocks = static_cast<double>(pace_.blocks) * left / (state_.time - pace_.since);
    pace_ = {.since = state_.time, .has_stalled = blocks > kMostBlocks && stretch_.tick > 0};
    if (!pace_.has_stalled) return;
    const auto pair = stars_->fastest_pair();
    const double axis = 1 / (2 / pair.distance - pair.speed * pair.speed / pair.mass);
    const std::string cause =
        axis > 0 ? fmt::format(
                       "are a hard binary, with a semi-major axis of {:.2g} and a period "
                       "of {:.2g}, and gpusim does not regularise binaries",
                       axis * plan_.scales.length,
                       2 * M_PI * axis * std::sqrt(axis / pair.mass) * time_unit_)
                 : "take the shortest steps";
    throw StalledRun(fmt::format(
        "the run has stalled at t = {:.9g}, and would take {:.1g} more blocks of steps: {} {}. "
        "Merge them into one, give a gravity.softening, or end the run sooner",
        users_time(), blocks, names_of(pair), cause));
  }

  const Plan& plan_;
  potentials::Host<double> host_;
  double time_unit_;
  std::optional<hermite::PointMasses> stars_;
  Stretch stretch_;
  Pace pace_;
  std::int64_t particle_forces_ = 0;
  bool is_read_ = true;  ///< The store, and the stars' "now", are those of the state's time.
  std::optional<MotionSums> motion_;
};

const PropagatorRegistration hermite_steps_registration(
    [](const Plan& plan) -> std::unique_ptr<Propagator> {
      const TimeConfig& time = plan.config.time;
      if (time.integrator != Integrator::hermite || time.steps == 0) return nullptr;
      return std::make_unique<HermiteSteps>(plan);
    },
    10);

}  // namespace

}  // namespace gpusim
