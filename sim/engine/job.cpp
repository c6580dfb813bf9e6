#include "sim/engine/job.hpp"

#include <utility>

#include <fmt/format.h>

#include "sim/engine/device_choice.hpp"
#include "sim/engine/limits.hpp"
#include "sim/engine/observers.hpp"
#include "sim/engine/or_compact.hpp"
#include "sim/engine/run_source.hpp"
#include "sim/plan/planner.hpp"
#include "sim/plan/survey_input.hpp"

namespace gpusim {
namespace {

std::unique_ptr<Device> open_job_device(DeviceChoice choice, Venue venue, const Log& log,
                                        const Ranks& ranks) {
  try {
    return open_device(choice, log, ranks);
  } catch (const InputError& fault) {
    if (venue == Venue::here || choice != DeviceChoice::gpu) throw;
    log.warn(fmt::format("{}; planning for a GPU elsewhere", fault.what()));
    return nullptr;
  }
}

void require_one_kind_of_device(DeviceKind kind, const Ranks& ranks) {
  const std::uint64_t gpus = ranks.sum(kind == DeviceKind::gpu ? 1 : 0);
  if (gpus % ranks.count == 0) return;
  throw InputError(
      fmt::format("pipeline.device: only {} of the {} ranks have a GPU", gpus, ranks.count));
}

Job job_for(const Config& request, const Input& input, Purpose purpose, const Log& log,
            Venue venue) {
  const Ranks& ranks = input.facts.ranks;
  const bool must_fit = venue != Venue::anywhere;
  Planner planner(request);
  const Plan outline = planner.outline(input.facts);
  log_input(request, input, log);
  std::unique_ptr<Device> device = open_job_device(request.pipeline.device, venue, log, ranks);
  const DeviceKind kind = device ? device->kind() : DeviceKind::gpu;
  const Pipeline pipeline = choose_pipeline(outline.config, kind, log);
  require_one_kind_of_device(kind, ranks);

  // Only a device that is at hand can show that nothing but compact particles will fit it.
  const auto fitted = [&](const Plan& plan, auto replan, auto require_room) {
    if (!must_fit) return plan;
    const auto require_all = [&](const Plan& tried) {
      if (const auto why = beyond_limits(tried, ranks.count)) throw InputError(*why);
      if (device) require_room(tried);
    };
    if (device && !ranks.are_several()) return or_compact(request, plan, replan, require_all);
    require_all(plan);
    return plan;
  };

  // The survey of particles on the host takes time and memory, so first see whether they may fit.
  fitted(
      outline, [&](const Config& other) { return outline_plan(other, input.facts); },
      [&](const Plan& tried) {
        if (is_made_on_device(tried) && !request.zoom) return;
        require_memory(tried, least_bytes(tried, pipeline, purpose), *device, "at least ");
      });

  const Stopwatch watch;
  const InputFacts facts = survey_input(request, input, log);
  const double survey_ms = watch.ms();
  const Plan widest = planner.choose(facts, kind);
  if (purpose == Purpose::run) Observers::check(widest);
  const Plan plan = fitted(
      widest, [&](const Config& other) { return choose(other, facts, kind); },
      [&](const Plan& tried) { require_peak_memory(tried, pipeline, purpose, *device); });
  plan.remarks.print(log);
  return {
      plan,     purpose,  open_run_source(plan, input.particles, purpose, log), std::move(device),
      pipeline, survey_ms};
}

}  // namespace

Job prepare_job(const Config& request, Purpose purpose, const Log& log, const Ranks& ranks,
                Venue venue, const ParticleFile* arrays) {
  const Input input = open_input(request, ranks, arrays);
  return naming_guessed_cosmology(input.facts.comoving_is_guessed,
                                  [&] { return job_for(request, input, purpose, log, venue); });
}

std::optional<HaloLinking> Job::find_halo_linking() const {
  std::ostream silence(nullptr);
  return gpusim::find_halo_linking(
      {*plan.labels, plan.ranks(), plan.universe.box_size, source.get()}, plan.config.output,
      Log(silence));
}

std::string Job::config_text() const {
  Config config = plan.config;
  config.pipeline.variants = pipeline.names();
  return to_toml(config);
}

std::string describe_gravity(const Plan& plan) {
  const Problem& problem = plan.problem;
  const double tolerance = plan.config.gravity.tolerance;
  switch (problem.method) {
    case Method::none:
      return "none among the particles";
    case Method::direct:
      return "direct summation";
    case Method::tree:
      return fmt::format("tree, tolerance {:g}", tolerance);
    case Method::treepm:
      return fmt::format("treepm, mesh {}^3, pairs out to {:.3g}, tolerance {:g}",
                         problem.mesh.side, problem.cutoff * plan.scales.length, tolerance);
    case Method::periodic_mesh:
    case Method::isolated_mesh:
      return fmt::format("pm, mesh {}^3{}{}", problem.mesh.side,
                         problem.is_corrected ? ", corrected" : "",
                         problem.is_periodic() ? "" : ", isolated");
  }
  throw std::logic_error("no such method");
}

}  // namespace gpusim
