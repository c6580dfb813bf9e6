#include "sim/drivers/verify/twin.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/engine/job.hpp"
#include "sim/gravity/pipeline.hpp"
#include "sim/plan/lattice.hpp"

namespace gpusim {
namespace {

constexpr std::int64_t kFewBodies = 64;

/// `refinement` is the twin's particles along a side, over the run's.
int twin_mesh(const Plan& run, int refinement) {
  const int mesh = *run.config.gravity.mesh;
  if (run.universe.isolated) return std::min(2 * mesh, 2048);
  const int lattice = refinement * run.input->lattice_side;
  const auto spacings = static_cast<int>(std::lround(refinement * run.per_side()));
  // TreePM's force is as good as its tolerance, whatever the mesh.
  const int finer = (run.config.gravity.has_tree() ? refinement : 2) * mesh;
  return std::min(mesh_for_lattice(std::max(lattice, 1), std::max(finer, 2 * spacings)), 4096);
}

GravityConfig tighter_gravity(const Plan& run, int refinement) {
  GravityConfig gravity = run.config.gravity;
  gravity.tolerance = std::max(gravity.tolerance / 4, 1e-5);
  // In a comoving run the softening is an error. In a static one it is part of the system.
  if (run.universe.cosmology) {
    for (double& softening : gravity.softening) softening /= 2;
  }
  if (!gravity.has_mesh()) return gravity;
  gravity.mesh = twin_mesh(run, refinement);
  if (run.universe.isolated) return gravity;
  gravity.assignment_order = 4;
  gravity.green = Green::corrected;
  if (run.config.generates_lpt()) gravity.lattice_correction = true;
  return gravity;
}

/// Adaptive steps go as the root of the accuracy. Fixed ones are cut in three, since a few of them
/// converge only at first order on small scales.
TimeConfig shorter_steps(TimeConfig time, double start) {
  const auto span = [&](double from) {
    return time.spacing == StepSpacing::log ? std::log(*time.end / from) : *time.end - from;
  };
  if (time.accuracy) *time.accuracy /= 4;
  if (time.steps) {
    time.steps =
        std::llround(3 * static_cast<double>(*time.steps) * span(start) / span(*time.start));
  }
  time.start = start;
  time.earlier_ends.clear();  // They are among the output times.
  return time;
}

}  // namespace

Compared::Compared(const Plan& plan) {
  const bool are_few = plan.labels->count <= kFewBodies;
  energy = !plan.universe.cosmology;
  positions = energy && (are_few || plan.config.gravity.method == GravityMethod::none);
  power = !plan.universe.isolated && !positions;
  halos = plan.config.output.halos;
  halo_masses = plan.config.output.halo_masses;
  radii = plan.universe.isolated && !are_few;
}

bool Compared::is_written_by(const OutputConfig& output) const {
  const bool has_particles =
      output.snapshots && output.subsample == 1 && output.format == SnapshotFormat::gadget;
  return (output.power_spectrum || !power) && (output.halos || !halos) &&
         (output.halo_masses || !halo_masses) && (has_particles || !(radii || positions));
}

Config with_outputs_to_compare(Config config, const Compared& compared,
                               const std::filesystem::path& folder) {
  OutputConfig& output = config.output;
  output.dir = folder;
  output.power_spectrum = compared.power;
  output.snapshots = compared.radii || compared.positions;
  output.format = SnapshotFormat::gadget;
  output.subsample = 1;
  output.acceleration = output.potential = output.density = false;
  output.multipoles = output.halo_members = output.subhalos = output.merger_trees = false;
  output.images = output.trace = output.bound = false;
  output.bound_types = {};
  output.bound_ids = output.bound_id_range = {};
  output.frames_every = 0;
  config.lightcone.reset();
  return config;
}

Config twin_of(const Plan& run, bool has_more_particles, const std::filesystem::path& folder) {
  const int refinement = has_more_particles ? 2 : 1;
  Config twin = with_outputs_to_compare(run.config, Compared(run), folder);
  twin.accuracy.reset();
  twin.gravity = tighter_gravity(run, refinement);
  double start = *twin.time.start;
  if (twin.generates_lpt()) {
    // One order more leaves much of the error of a late start.
    if (twin.generate->order == 3 || start > 0.05) start /= 2;
    twin.generate->order = 3;
    twin.generate->per_side *= refinement;
  }
  twin.time = shorter_steps(twin.time, start);
  if (twin.particles.precision != PositionPrecision::extended) {
    twin.particles.precision =
        Compared(run).positions ? PositionPrecision::extended : PositionPrecision::automatic;
  }
  if (twin.output.power_mesh) {
    const int mesh = *twin.output.power_mesh;
    twin.output.power_mesh = mesh < 1024 ? refinement * mesh : mesh;  // So that it still fits.
  }
  // Read back, so that it is checked and planned as a config that a user wrote.
  Config stated = parse_config(to_toml(twin), {}, pipeline_choices(), false);
  stated.source_files = twin.source_files;
  return stated;
}

std::string describe_settings(const Plan& plan) {
  const Config& config = plan.config;
  std::string text =
      config.generates_lpt()
          ? fmt::format("{}^3 particles, from a = {:g} by {}LPT", config.generate->per_side,
                        *config.time.start, config.generate->order)
          : fmt::format("{} particles", plan.labels->count);
  text += "; " + describe_gravity(plan);
  if (!config.gravity.softening.empty())
    text += fmt::format(", softening {:.3g}", fmt::join(config.gravity.softening, " and "));
  if (config.time.steps) text += fmt::format("; {} steps", *config.time.steps);
  if (config.time.accuracy) text += fmt::format("; time.accuracy {:g}", *config.time.accuracy);
  return text;
}

}  // namespace gpusim
