#include "sim/plan/plan.hpp"

#include "sim/external/host_model.hpp"
#include "sim/plan/accuracy/meet_accuracy.hpp"
#include "sim/plan/choices.hpp"
#include "sim/plan/choose_compact.hpp"
#include "sim/plan/choose_hermite.hpp"
#include "sim/plan/choose_lightcone.hpp"
#include "sim/plan/choose_outputs.hpp"
#include "sim/plan/choose_softening.hpp"
#include "sim/plan/choose_times.hpp"
#include "sim/plan/planner.hpp"

namespace gpusim {

Plan Planner::outline(const InputFacts& facts) {
  // A file's masses may change the cheapest plan. Those of a generated lattice do not.
  if (!given_.generates_lpt()) cheapest_.reset();
  Plan plan;
  plan.input = std::make_shared<const InputFacts>(facts);
  plan.labels = facts.labels;
  plan.universe = facts.universe;

  Config& config = plan.config = given_;
  // What was given as "auto" must not pass for the user's choice once it is filled in.
  std::erase_if(config.given_keys, [&](const std::string& key) {
    return (key == "gravity.method" || key == "time.integrator" || key == "particles.precision") &&
           !given_.is_users_choice(key);
  });
  config.input = facts.keys.input;
  config.box = facts.keys.box;
  config.units = facts.keys.units;
  config.cosmology = facts.keys.cosmology;
  if (facts.linear.table && config.generate)
    config.generate->spectrum_redshift = facts.linear.table_redshift;
  config.time = choose_times(given_, facts, plan.remarks);
  config.output = choose_outputs(given_.output, config.time, facts, plan.remarks);
  if (given_.generates_lpt()) config.generate->per_side = facts.lattice_side;
  const Config request =
      given_.accuracy ? meet_accuracy(given_, config, facts, cheapest_, plan.remarks) : given_;
  config.time.steps = request.time.steps;
  config.time.accuracy = request.time.accuracy;
  config.gravity = choose_gravity(request, facts, plan.remarks);
  if (are_point_masses(request, facts)) config = with_point_masses(config, facts, plan.remarks);
  const ChosenSoftening softening = choose_softening(config, facts, plan.remarks);
  config.gravity.softening = softening.lengths;
  config.time = choose_steps(request, config, facts, softening.few, plan.remarks);
  check_softening(config, facts);
  if (config.lightcone) config.lightcone = choose_lightcone(plan, plan.remarks);
  check_compact(config, facts, plan.remarks);
  plan.problem = outline_problem(config, facts);
  return plan;
}

Plan Planner::choose(const InputFacts& facts, DeviceKind device) {
  Plan plan = outline(facts);
  const Config& config = plan.config;
  plan.lattice_correction = LatticeCorrection(config, facts);
  const MovingFrame frame = choose_frame(config, facts, plan.remarks);
  plan.universe = frame.universe;
  plan.farthest_from_host = frame.farthest_from_host;
  plan.config.particles.precision =
      choose_precision(config, facts, plan.lattice_correction, frame.speed, plan.remarks);
  const ScaledProblem scaled = choose_scales(config, facts, device);
  plan.scales = scaled.scales;
  plan.problem = scaled.problem;
  if (config.output.halos) {
    GravityConfig gravity = config.gravity;  // That shaped the halos.
    if (config.time.steps == 0 && gravity.softening.empty())
      gravity.softening = facts.recorded_softening;
    plan.halos = choose_halos(config.output, gravity, plan, facts.halo_linking);
  }
  return plan;
}

Plan outline_plan(const Config& request, const InputFacts& facts) {
  return Planner(request).outline(facts);
}

Plan choose(const Config& request, const InputFacts& facts, DeviceKind device) {
  return Planner(request).choose(facts, device);
}

Plan Plan::shared_among(const Ranks& ranks) const {
  Plan shared = *this;
  shared.problem.ranks = ranks;
  return shared;
}

std::vector<std::filesystem::path> Plan::files_read() const {
  std::vector<std::filesystem::path> files = input->files;
  files.insert(files.end(), config.source_files.begin(), config.source_files.end());
  std::ranges::copy(input->orbit.host->files(), std::back_inserter(files));
  return files;
}

}  // namespace gpusim
