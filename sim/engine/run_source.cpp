#include "sim/engine/run_source.hpp"

#include "io/input/fault.hpp"
#include "kernels/potentials/host_field.hpp"
#include "sim/external/host_model.hpp"
#include "sim/initial/generator.hpp"

namespace gpusim {
namespace {

RunForces::Host host_at_start(const std::string& table, const Plan& plan) {
  const ExternalConfig& external = plan.config.external.at(table);
  const HostModel& model = *plan.input->orbit.host;
  const double time = *plan.config.time.start, softening = 1e-10 * plan.universe.radius;
  const auto wrapped = model.placement(table, time);
  RunForces::Host host{table, wrapped ? std::to_array(wrapped->centre) : external.centre};
  if (wrapped) host.velocity = std::to_array(wrapped->velocity);
  if (!is_built_in(external)) return host;
  const potentials::Host<double> alone =
      wrapped ? model.wrapped_alone(table, softening)
              : in_parts(components_of(external, plan.universe), softening).at(0);
  host.acceleration = [alone, time](const RunForces::Vector& x) {
    const auto a = potentials::host_acceleration(alone, {x[0], x[1], x[2]}, time);
    return RunForces::Vector{a.x, a.y, a.z};
  };
  return host;
}

RunForces forces_at_start(const Plan& plan, Purpose purpose, Remarks& remarks) {
  const Config& config = plan.config;
  RunForces forces{.has_self_gravity = config.gravity.method != GravityMethod::none,
                   .duration = std::abs(*config.time.end - *config.time.start)};
  // Initial conditions for another run heed only a softening that the user has given.
  if (purpose != Purpose::generate || config.is_users_choice("gravity.softening")) {
    for (const auto& [type, count] : plan.labels->types)
      forces.softening.at(type) = smoothing_of(config.gravity, plan.universe.box_size, type);
  } else if (forces.has_self_gravity) {
    remarks.note(
        "the velocities are for Newton's forces, as the config gives no gravity.softening");
  }
  for (const auto& [table, external] : config.external)
    forces.hosts.push_back(host_at_start(table, plan));
  return forces;
}

}  // namespace

std::unique_ptr<PhaseSpaceSource> open_run_source(const Plan& plan, const ParticleSource& surveyed,
                                                  Purpose purpose, const Log& log) {
  const Config& config = plan.config;
  if (!surveyed.model || !config.generate) return surveyed.open(plan.universe);
  // Without `equilibrium` the surveyed model serves, but a galaxy must still be sound by itself.
  const bool is_balanced = config.generate->equilibrium;
  Remarks remarks;
  const RunForces forces = is_balanced ? forces_at_start(plan, purpose, remarks) : RunForces();
  ParticleSource balanced{
      .model = plan.input->generator->model_in_equilibrium(plan.universe, forces, remarks)};
  for (const std::string& doubt : remarks.doubts) {
    if (config.generate->check_equilibrium && !config.is_resumed)
      refuse("{}; generate.check_equilibrium = false goes on as near to one as it can", doubt);
    remarks.warn("{}", doubt);
  }
  remarks.print(log);
  return (is_balanced && balanced.model ? balanced : surveyed).open(plan.universe);
}

}  // namespace gpusim
