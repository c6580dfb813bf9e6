#include <algorithm>
#include <cmath>
#include <optional>

#include "io/error.hpp"
#include "sim/drivers/bench/benchmark.hpp"
#include "sim/drivers/bench/rounds.hpp"
#include "sim/drivers/bench/trial.hpp"
#include "sim/engine/engine.hpp"
#include "sim/system/vector_sample.hpp"

namespace gpusim {
namespace {

constexpr const char* kReferencePrecision = "extended";
constexpr std::int64_t kMostErrorSteps = 20;

/// The components of a sample of the particles, in the run's units.
struct SampledState {
  std::vector<double> positions, velocities, forces;
  std::int64_t steps = 0;
  double box = 0;      ///< Zero in open space.
  double spacing = 0;  ///< There, the system's radius.
};

ParticleStore quiet_particles(const Job& job) {
  std::ostream silence(nullptr);
  StageClock unused(*job.device);
  return job.make_particles(unused, Log(silence));
}

/// After the run's first steps. Adaptive ones would end at another time in each precision, so such
/// a run takes none.
SampledState evolve(const Job& job) {
  const Plan& plan = job.plan;
  StageClock unused(*job.device);
  Engine engine(job, quiet_particles(job), unused);
  const auto goes_on = [&] {
    return engine.now().step < kMostErrorSteps || !engine.offers(Need::potentials);
  };
  while (plan.config.time.has_fixed_steps() && !engine.is_done() && goes_on()) engine.step();
  const Readout seen = engine.observe(Need::potentials);
  const ReadoutSource source = seen.by_row();
  const auto read = [&](std::initializer_list<Quantity> parts, double unit) {
    std::vector<double> values;
    for (const Quantity part : parts) {
      const std::vector<Vec3> vectors = sample_vectors(plan.problem, source, part);
      values.resize(3 * vectors.size());
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] += unit * vectors[i / 3][static_cast<int>(i % 3)];
    }
    return values;
  };
  const Universe& universe = plan.universe;
  const double box = universe.isolated ? 0 : universe.box_size;
  return {read({Quantity::position, Quantity::remainder}, plan.scales.length),
          read({Quantity::velocity, Quantity::velocity_remainder},
               plan.scales.peculiar_velocity(scale_factor(universe, seen.moment.time))),
          read({Quantity::force}, plan.scales.force),
          seen.moment.step,
          box,
          box > 0 ? box / std::cbrt(static_cast<double>(plan.problem.count)) : universe.radius};
}

/// The rms length of the vectors' differences, over `scale` or else over their own.
double rms_error(const std::vector<double>& found, const std::vector<double>& exact, double box = 0,
                 double scale = 0) {
  double errors = 0, squares = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    errors += std::pow(box > 0 ? std::remainder(found[i] - exact[i], box) : found[i] - exact[i], 2);
    squares += scale > 0 ? scale * scale / 3 : exact[i] * exact[i];
  }
  return squares > 0 ? std::sqrt(errors / squares) : 0;
}

struct PrecisionTrial {
  PrecisionRow result;
  std::optional<Job> job{};
  SampledState state{};
  Trials trials{};

  /// It holds no particles between its rounds.
  void visit(const Effort& effort) {
    const ParticleStore particles = quiet_particles(*job);
    TrialRunner runner(job->plan, job->plan.problem, particles, effort_of_a_round(effort));
    if (!runner.fits(job->pipeline)) {
      result.row.skipped = "not enough memory";
      return;
    }
    trials.rounds.push_back(runner.run(job->pipeline));
    trials.fill(result.row, planned_forces(job->plan));
  }
};

}  // namespace

void compare_precisions(const GravityConfig& own, const JobMaker& make_job, const Effort& effort,
                        BenchReport& report) {
  std::vector<PrecisionTrial> all;
  std::optional<SampledState> exact;
  const std::pair<std::string, std::vector<std::string>> precisions[] = {
      {"single", {"particles.precision=single"}},
      {kReferencePrecision, {"particles.precision=extended"}},
      {"compact", {"particles.precision=compact", "particles.bytes=12"}},
      {"compact, 8 bytes", {"particles.precision=compact", "particles.bytes=8"}}};
  for (const auto& [name, overrides] : precisions) {
    PrecisionTrial& trial = all.emplace_back(PrecisionTrial{{{"precision", name}}});
    try {
      trial.job.emplace(make_job(overrides));
    } catch (const InputError& refusal) {
      trial.result.row.skipped = refusal.what();
      continue;
    }
    const GravityConfig& gravity = trial.job->plan.config.gravity;
    if (gravity.method != own.method || gravity.softening != own.softening) {
      trial.result.row.skipped =
          "gpusim would choose another gravity.method or gravity.softening for it";
      trial.job.reset();
      continue;
    }
    const Problem& problem = trial.job->plan.problem;
    trial.result.bytes_per_particle = static_cast<double>(trial.job->pipeline.bytes_for(problem)) /
                                      static_cast<double>(problem.count);
    trial.state = evolve(*trial.job);
    if (name == kReferencePrecision) exact = trial.state;
  }

  in_rounds(effort, all.size(), [&](const std::vector<std::size_t>& order) {
    for (const std::size_t i : order) {
      if (all[i].result.row.skipped.empty()) all[i].visit(effort);
    }
    return std::ranges::all_of(all,
                               [&](const auto& each) { return is_quiet(each.result.row, effort); });
  });

  for (PrecisionTrial& trial : all) {
    const SampledState& state = trial.state;
    if (exact && trial.job && state.steps == exact->steps) {
      trial.result.errors = {rms_error(state.positions, exact->positions, state.box, state.spacing),
                             rms_error(state.velocities, exact->velocities),
                             rms_error(state.forces, exact->forces)};
      report.error_steps = state.steps;
    }
    report.precisions.push_back(trial.result);
  }
}

}  // namespace gpusim
