#include "sim/drivers/bench/trial.hpp"

#include <algorithm>
#include <stdexcept>

#include "kernels/particles/particle_copy.hpp"
#include "kernels/particles/readout.hpp"
#include "sim/drivers/bench/rounds.hpp"
#include "sim/engine/engine.hpp"
#include "sim/integrators/leapfrog_steps.hpp"

namespace gpusim {
namespace {

/// The job's first step. Without a fixed one, a small kick alone, so that the forces still reach
/// the hash.
KickDrift trial_update(const Plan& plan) {
  const TimeConfig& time = plan.config.time;
  if (time.has_fixed_steps() && time.steps > 0) {
    TimeState state = TimeState::synchronous(0, 0, *time.start);
    return LeapfrogSteps(plan).advance(Schedule(time, {}), state, {});
  }
  const auto kick = static_cast<float>(plan.scales.length * plan.scales.force /
                                       std::pow(plan.scales.momentum, 2) / 1024);
  return {.kick = kick, .far_kick = plan.problem.method == Method::treepm ? kick : 0};
}

/// Odd steps drift back, and each kick undoes the one before, so that the particles stay as
/// clustered as they were given. A trace of a kick lets the odd steps' forces reach the hash. It
/// may go on past `steps`.
class ThereAndBack final : public Propagator {
 public:
  ThereAndBack(const KickDrift& update, int steps, bool always_reorders)
      : update_(update), steps_(steps), always_reorders_(always_reorders) {}

  [[nodiscard]] Moment now() const override { return {.step = step_}; }

  void step(const System& system, const StopsAt& /*stops_at*/) override {
    always_reorders_ ? system.domain.reorder()
                     : system.domain.order(step_, std::max(steps_ - step_ - 1, 0));
    system.forces.find(0, true);
    KickDrift update = update_;
    const float share = step_ % 2 == 1 ? 0x1p-10F : step_ % 4 == 0 ? 1 : -1;
    update.kick *= share;
    update.far_kick *= share;
    if (step_ % 2 == 1) update.drift = -update.drift;
    system.forces.push(update);
    ++step_;
  }

 private:
  KickDrift update_;
  int steps_;
  bool always_reorders_;
  int step_ = 0;
};

std::int64_t flush_bytes(const Device& device, const Problem& problem) {
  const std::uint64_t smallest_array =
      (problem.has_mesh() ? std::min(problem.count, problem.mesh.cells()) : problem.count) *
      sizeof(Word);
  return smallest_array > 4 * device.cache_bytes()
             ? 0
             : 2 * static_cast<std::int64_t>(device.cache_bytes());
}

}  // namespace

Timing Trial::timing(const std::vector<std::string_view>& stages) const {
  std::vector<double> samples(calls.back().step);
  std::uint64_t bytes = 0;
  double multiply_adds = 0;
  for (const StageCall& call : calls) {
    const bool named = std::find(stages.begin(), stages.end(), call.stage) != stages.end();
    if (call.step == 0 || !(named || stages.empty())) continue;
    samples[call.step - 1] += call.ms;
    bytes += call.bytes;
    multiply_adds += call.multiply_adds;
  }
  Timing timing = summarise(samples, bytes / samples.size());
  timing.multiply_adds = multiply_adds / timing.repeats;
  return timing;
}

double Trial::step_ms(std::int64_t forces) const {
  double first_order_ms = 0;
  for (const StageCall& call : calls) {
    if (call.step == 0 && (call.stage == "order" || call.stage == "permute"))
      first_order_ms += call.ms;
  }
  const bool reorders_each_step = timing({"order"}).median_ms > 0;
  return timing().median_ms +
         (reorders_each_step ? 0 : first_order_ms / static_cast<double>(forces));
}

Timing Trials::timing(const std::vector<std::string_view>& stages) const {
  std::vector<Timing> each;
  for (const Trial& trial : rounds) each.push_back(trial.timing(stages));
  return pooled(each);
}

void Trials::fill(BenchRow& row, std::int64_t forces,
                  const std::vector<std::string_view>& stages) const {
  std::vector<Timing> steps;
  for (const Trial& trial : rounds)
    steps.push_back({.median_ms = trial.step_ms(forces), .noise_ms = trial.timing().noise_ms});
  const Timing step = pooled(steps);
  row.timing = timing(stages);
  row.step_ms = step.median_ms;
  row.step_noise_ms = step.noise_ms;
}

TrialRunner::TrialRunner(const Plan& plan, const Problem& problem, const ParticleStore& particles,
                         const Effort& effort)
    : problem_(problem),
      particles_(&particles),
      effort_(effort),
      update_(trial_update(plan)),
      flush_(particles.device(), flush_bytes(particles.device(), problem)) {}

bool TrialRunner::fits(const Pipeline& pipeline) const {
  return pipeline.bytes_for(problem_) < particles_->device().free_bytes() / 20 * 19;
}

void TrialRunner::flush_before_stages(StageClock& clock) const {
  if (flushes_cache())
    clock.before_each_stage([this] { particles_->device().clear(flush_.data(), flush_.bytes()); });
}

Trial TrialRunner::run(const Pipeline& pipeline, bool always_reorder) {
  StageClock clock(particles_->device());
  Engine engine(problem_, in_layout(*particles_, pipeline.mapping()), pipeline, clock,
                std::make_unique<ThereAndBack>(update_, effort_.least_repeats + 1, always_reorder));
  const Stopwatch watch;
  const auto take_step = [&] {
    check_();
    engine.step();
  };
  take_step();
  flush_before_stages(clock);
  while (engine.now().step <= effort_.least_repeats) take_step();
  Trial trial{clock.calls(), hash_particles(engine.domain().particles())};
  if (trial.hash != expected_hash_.value_or(trial.hash)) {
    throw std::runtime_error("this pipeline gave other bits than the rest: " + pipeline.summary());
  }
  expected_hash_ = trial.hash;
  while (!effort_.is_enough(trial.timing(), watch.ms())) {
    for (int step = 0; step < 2; ++step) take_step();
    trial.calls = clock.calls();
  }
  return trial;
}

Trial TrialRunner::repeated(const std::function<std::uint64_t()>& work) const {
  StageClock clock(particles_->device());
  const Stopwatch watch;
  for (int step = 0;; ++step) {
    clock.set_step(step);
    clock.time("probe", "", work);
    if (step == 0) flush_before_stages(clock);
    if (step < effort_.least_repeats) continue;
    if (Trial trial{clock.calls()}; effort_.is_enough(trial.timing(), watch.ms())) return trial;
  }
}

}  // namespace gpusim
