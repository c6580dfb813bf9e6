#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "sim/analysis/power_accuracy.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/plan/lattice.hpp"

namespace gpusim {

namespace {

Check check_mesh(int mesh, double per_side) {
  const double cells = mesh / per_side;
  const std::string fact =
      fmt::format("gravity.mesh = {} gives {:.2g} cells to a mean spacing", mesh, cells);
  if (cells < 0.49) {
    return {Verdict::warning, fact +
                                  ": the force blurs away most of what the particles could "
                                  "show; 1 to 3 is usual"};
  }
  if (cells > 8.01) {
    return {Verdict::warning, fact +
                                  ": the mesh resolves single particles, which scatter off "
                                  "each other; 1 to 3 is usual"};
  }
  return {Verdict::passed, fact};
}

/// `unit` names the length that `softening` is a fraction of.
Check check_softening(double softening, double least, double most, std::string_view unit) {
  const std::string fact = fmt::format("gravity.softening is {:.2g} of {}", softening, unit);
  if (softening > most) {
    return {Verdict::warning, fact + ": it smooths away structure that the particles resolve"};
  }
  if (softening < least) {
    return {Verdict::warning,
            fact + ": close pairs will scatter and need very short steps; 0.02 to 0.05 is usual"};
  }
  return {Verdict::passed, fact};
}

/// The energy of an orbit in a host hides the errors of a cluster's own, so its steps are held to
/// its crossing time. That matters only where it is dense enough to withstand the tide.
std::optional<Check> check_steps_in_host(const Plan& plan) {
  const TimeConfig& time = plan.config.time;
  if (plan.config.external.empty() || !time.has_fixed_steps()) return std::nullopt;
  const HostOrbit& orbit = plan.input->orbit;
  const double crossing = plan.universe.radius / (plan.input->typical_speed / std::sqrt(2.0));
  const double distance =
      std::hypot(orbit.start[0] - orbit.centre[0], orbit.start[1] - orbit.centre[1],
                 orbit.start[2] - orbit.centre[2]);
  if (crossing * orbit.speed > distance) return std::nullopt;
  const double share =
      std::abs(*time.end - *time.start) / static_cast<double>(*time.steps) / crossing;
  const std::string fact = fmt::format("a step is {:.2g} of the system's own crossing time", share);
  if (share <= 0.25) return Check{Verdict::passed, fact};
  return Check{Verdict::warning,
               fmt::format("{}, which heats it: raise time.steps from {} to {:.0f} or more", fact,
                           *time.steps, std::ceil(10 * share * static_cast<double>(*time.steps)))};
}

/// Whether the mesh and the softening suit the number of particles.
std::vector<Check> check_resolution(const Plan& plan) {
  const GravityConfig& gravity = plan.config.gravity;
  const Universe& universe = plan.universe;
  const double per_side = std::cbrt(static_cast<double>(plan.labels->count));
  // A few bodies, or a run without steps, are no sample of a continuous medium.
  if (plan.config.time.steps == 0 || per_side < 8 || gravity.method == GravityMethod::none)
    return {};

  std::vector<Check> checks;
  if (const std::optional<Check> check = check_steps_in_host(plan)) checks.push_back(*check);
  if (gravity.method == GravityMethod::pm) {
    if (universe.cosmology) checks.push_back(check_mesh(*gravity.mesh, per_side));
    if (starts_as_zoom(*plan.input)) {
      checks.push_back({Verdict::warning,
                        "the masses are those of a zoom, and one mesh cannot suit its coarse and "
                        "its fine particles: even large scales will be wrong; set gravity.method = "
                        "\"treepm\""});
    }
    if (plan.config.output.halos) {
      checks.push_back({Verdict::note,
                        "a mesh alone leaves halos too wide, so the small ones are "
                        "too few; treepm resolves them"});
    }
    return checks;
  }
  // Coarse types have a right to long softenings, so the shortest one speaks for the run.
  double softening = gravity.softening_of(plan.labels->types.front().type);
  for (const TypeRange& range : plan.labels->types) {
    softening = std::min(softening, gravity.softening_of(range.type));
  }
  if (plan.input->keys.softening.empty()) return checks;  // The plan's own.
  if (universe.isolated) {
    checks.push_back(check_softening(softening / universe.radius, 0, 0.5, "the system's radius"));
  } else {
    // A zoom needs less, and so does a clump in a static box.
    const double least = plan.labels->masses.empty() && universe.cosmology ? 1e-3 : 0;
    checks.push_back(
        check_softening(softening * per_side / universe.box_size, least, 0.5, "a mean spacing"));
  }
  return checks;
}

/// Says at the start whether the mesh and the softening suit the particles, and how far P(k)
/// will be good.
class ResolutionObserver final : public RunObserver {
 public:
  explicit ResolutionObserver(const ObserverContext& context) : context_(context) {}

  void begin(const ParticleStore& /*particles*/) override {
    judge();
    for (const Check& check : std::exchange(checks_, {})) record(check, checks_, context_.log);
  }

  void save(Entries& entries) override {
    entries = {{"checks", checks_}, {"end", *context_.plan.config.time.end}};
  }

  /// A continuation has other steps and another end to judge.
  void load(const Entries& entries) override {
    load_entry(entries, "checks", checks_);
    const double end = *context_.plan.config.time.end;
    if (entries.value("end", end) != end) judge();
  }

  void report(Results& results) const override { results.add(checks_); }

 private:
  void judge() {
    checks_ = check_resolution(context_.plan);
    if (const std::optional<Check> check = check_power_accuracy(context_.plan)) {
      if (check->verdict == Verdict::note) context_.log.note("accuracy: " + check->text);
      checks_.push_back(*check);
    }
  }

  ObserverContext context_;
  std::vector<Check> checks_;
};

const ObserverRegistration resolution_observer_registration(
    {.name = "resolution",
     .turn = 0,
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       return std::make_unique<ResolutionObserver>(context);
     }});

}  // namespace

}  // namespace gpusim
