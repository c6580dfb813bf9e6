#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "sim/engine/compact_state.hpp"
#include "sim/engine/initial_state.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

struct ParticleFile;

/// A plan that has been checked against its limits, with what carries it out. Every command starts
/// from one.
struct Job {
  const Plan plan;
  Purpose purpose = Purpose::run;
  std::unique_ptr<PhaseSpaceSource> source{};  ///< Null where the device makes the particles.
  std::unique_ptr<Device> device{};
  Pipeline pipeline{DeviceKind::cpu};
  double survey_ms = 0;  ///< What reading the masses and ids took.

  [[nodiscard]] ParticleStore make_particles(StageClock& clock, const Log& log) const {
    if (plan.problem.is_compact())
      return make_compact(plan, source.get(), pipeline.mapping(), *device, clock, log);
    return gpusim::make_particles(plan, source.get(), pipeline, *device, clock, log, purpose);
  }

  /// For halos that the plan does not ask for. It needs the source, and a periodic box.
  [[nodiscard]] std::optional<HaloLinking> find_halo_linking() const;

  /// The plan's keys and the pipeline's, as config.toml has them.
  [[nodiscard]] std::string config_text() const;
};

/// Where a job will run.
enum class Venue {
  here,
  maybe_elsewhere,  ///< It may be for a GPU that this machine lacks; then `device` is null.
  anywhere          ///< Likewise, and it may be too large for these ranks.
};

/// Surveys the input, opens the device and chooses a plan, and logs all three. Throws InputError if
/// the request is unsound, or too large. `arrays` are as for open_input(). It is collective.
Job prepare_job(const Config& request, Purpose purpose, const Log& log, const Ranks& ranks = {},
                Venue venue = Venue::here, const ParticleFile* arrays = nullptr);

/// What stands in for the number of adaptive steps, where a guess will do.
inline constexpr std::int64_t kGuessedSteps = 500;

/// How many force evaluations the run will make, or a guess.
inline std::int64_t planned_forces(const Plan& plan) {
  const TimeConfig& time = plan.config.time;
  return std::max(time.steps.value_or(0), time.has_fixed_steps() ? 0 : kGuessedSteps) + 1;
}

/// As "tree, tolerance 0.001".
std::string describe_gravity(const Plan& plan);

}  // namespace gpusim
