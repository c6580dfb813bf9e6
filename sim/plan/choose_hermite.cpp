#include "sim/plan/choose_hermite.hpp"

#include <algorithm>

#include "io/input/fault.hpp"
#include "sim/external/host.hpp"
#include "sim/plan/choose_method.hpp"
#include "sim/plan/few_bodies.hpp"
#include "sim/plan/note_choice.hpp"

namespace gpusim {
namespace {

/// Up to so many bodies, each orbit is wanted, and not only the statistics of all.
constexpr std::int64_t kMostForExactOrbits = 64;
constexpr double kAccuracyOfOrbits = 5e-4;
constexpr double kAccuracyOfCluster = 0.02;

/// Why Hermite's steps cannot be taken, or null.
const char* obstacle_to_hermite(const Config& request, const InputFacts& facts) {
  const GravityMethod method = request.gravity.method;
  if (!facts.universe.isolated) return "an isolated, static run";
  if (method != GravityMethod::automatic && method != GravityMethod::direct)
    return "gravity.method = \"direct\"";
  if (facts.are_tracers) return "particles with mass";
  if (request.particles.precision == PositionPrecision::single)
    return "particles.precision = \"extended\"";
  if (!fits_one_part(request.external, facts.universe))
    return "external potentials of gpusim's own kinds, with at most 32 components";
  return nullptr;
}

void check_hermite_softening(const Config& config, const InputFacts& facts) {
  const GravityConfig& gravity = config.gravity;
  const double largest = largest_softening(gravity.softening, facts.labels->types);
  for (const TypeRange& range : facts.labels->types) {
    if (gravity.softening_of(range.type) != largest)
      refuse("gravity.softening: time.integrator = \"hermite\" takes one value for all types");
  }
  if (largest > 0 && gravity.kernel != SofteningKernel::plummer)
    refuse("gravity.kernel: time.integrator = \"hermite\" takes only \"plummer\"; leave it out");
}

}  // namespace

bool are_point_masses(const Config& request, const InputFacts& facts) {
  const TimeConfig& time = request.time;
  const char* obstacle = obstacle_to_hermite(request, facts);
  if (time.integrator == Integrator::hermite) {
    if (obstacle != nullptr) refuse("time.integrator: \"hermite\" needs {}", obstacle);
    return true;
  }
  // The user who names a method and a number of steps gets just those.
  const bool has_fixed_steps = time.steps > 0 && !time.accuracy &&
                               request.gives("gravity.method") &&
                               request.gravity.method != GravityMethod::automatic;
  if (obstacle != nullptr || has_fixed_steps) return false;
  if (time.integrator != Integrator::automatic) return false;
  if (!facts.keys.softening.empty())
    return time.steps != 0 && largest_softening(facts.keys.softening, facts.labels->types) == 0;
  if (facts.were_point_masses) return true;
  return !facts.few_bodies.empty() && facts.massive_count <= kMostForDirectSums &&
         facts.recorded_softening.empty();
}

Config with_point_masses(Config config, const InputFacts& facts, Remarks& remarks) {
  GravityConfig& gravity = config.gravity;
  TimeConfig& time = config.time;
  if (gravity.softening.empty()) {
    gravity.softening = {0};
    note_choice(remarks, "gravity.softening", 0,
                time.integrator == Integrator::hermite ? "Hermite's steps are for point masses"
                : facts.were_point_masses              ? "the run that wrote the input had it"
                                          : "a few bodies hold the mass, as point masses");
    if (config.external.empty()) require_no_collision(facts, *time.end - *time.start);
  }
  if (gravity.softening.front() > 0 && !config.gives("gravity.kernel")) {
    gravity.kernel = SofteningKernel::plummer;
    note_choice(remarks, "gravity.kernel", R"("plummer")", "Hermite's steps need a smooth one");
  }
  check_hermite_softening(config, facts);
  if (time.steps == 0) return config;
  if (time.integrator == Integrator::automatic) {
    time.integrator = Integrator::hermite;
    note_choice(remarks, "time.integrator", R"("hermite")",
                "it follows close encounters in double precision");
  }
  if (!time.accuracy) {
    const bool are_few = facts.massive_count <= kMostForExactOrbits;
    time.accuracy = are_few ? kAccuracyOfOrbits : kAccuracyOfCluster;
    note_choice(remarks, "time.accuracy", *time.accuracy,
                are_few ? "it keeps each orbit of a few bodies" : "it keeps a cluster's energy");
  }
  if (time.stepping == Stepping::shared)
    remarks.note("no effect on Hermite's block steps: time.stepping = \"shared\"");
  time.stepping = Stepping::individual;
  return config;
}

}  // namespace gpusim
