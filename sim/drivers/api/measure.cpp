#include "sim/drivers/api/measure.hpp"

#include "io/config/key_table.hpp"
#include "io/input/fault.hpp"
#include "kernels/maps/mesh_density.hpp"
#include "kernels/particles/analysis_memory.hpp"
#include "sim/analysis/kicks_from_mesh.hpp"
#include "sim/analysis/power_accuracy.hpp"
#include "sim/analysis/remnants.hpp"
#include "sim/analysis/spectra.hpp"
#include "sim/engine/forces.hpp"
#include "sim/engine/limits.hpp"
#include "sim/halos/halos.hpp"
#include "sim/plan/choose_outputs.hpp"

namespace gpusim::api {
namespace {

void require_capacity(const Job& job, std::string_view what, std::uint64_t bytes) {
  if (job.plan.ranks().are_several()) refuse("{} is measured on request only on one rank", what);
  if (const std::uint64_t free = job.device->free_bytes(); bytes > free) {
    refuse("{} is too large for the memory: it needs {}, and {} are free", what,
           format_bytes(bytes), format_bytes(free));
  }
}

void require_periodic(const Job& job, std::string_view what) {
  if (job.plan.universe.isolated)
    refuse("{} needs a periodic box.boundary, but this run is isolated", what);
}

/// The mesh's buffer if that is idle and large enough, and otherwise memory of its own.
class AnalysisScratch {
 public:
  AnalysisScratch(const Job& job, const Readout& seen, std::string_view what, std::uint64_t bytes,
                  bool reads_velocities) {
    const bool borrows = bytes <= idle_mesh_bytes(job.plan.problem) &&
                         !(reads_velocities && kicks_from_mesh(job.plan));
    require_capacity(job, what, borrows ? 0 : bytes);
    if (borrows) seen.forces->give_up_mesh();
    own_ = {*job.device, static_cast<std::int64_t>(borrows ? 0 : bytes)};
    memory_ = borrows ? reinterpret_cast<char*>(seen.work->mesh_words.data()) : own_.data();
  }

  [[nodiscard]] Scratch get() const { return Scratch(memory_); }

 private:
  Buffer<char> own_;
  char* memory_ = nullptr;
};

/// An isolated run's nodes lie at the centres of the cube's cells.
DensityNodes place_nodes(const Job& job, const DensityMesh& mesh, double time) {
  const Universe& universe = job.plan.universe;
  const double length = job.plan.scales.length;
  if (!universe.isolated) {
    if (mesh.size || mesh.centre) refuse("size, centre: the mesh of a periodic box is the box");
    return {mesh.side, universe.box_size / length / mesh.side, {}, true, job.plan.problem.order};
  }
  const double size =
      mesh.size.value_or(job.plan.problem.has_mesh() ? universe.box_size : 8 * universe.radius);
  if (!(size > 0 && std::isfinite(size))) refuse("size: {} must be positive and finite", size);
  const std::array<double, 3> origin = universe.origin_at(time);
  const std::array<double, 3> centre = mesh.centre.value_or(origin);
  if (!std::isfinite(centre[0] + centre[1] + centre[2])) refuse("centre: it must be finite");
  const auto first = [&](int axis) {
    return (centre[axis] - origin[axis] - (size - size / mesh.side) / 2) / length;
  };
  return {mesh.side,
          size / length / mesh.side,
          {first(0), first(1), first(2)},
          false,
          job.plan.problem.order};
}

}  // namespace

void measure_density(const Job& job, const Readout& seen, const DensityMesh& mesh, float* values) {
  if (mesh.side < 2 || mesh.side > 4096) refuse("mesh: {} is not from 2 to 4096", mesh.side);
  const DensityNodes nodes = place_nodes(job, mesh, seen.moment.time);
  require_capacity(job, "the density's mesh",
                   sizeof(std::uint64_t) * mesh.side * mesh.side * mesh.side);
  deposit_on_nodes(*seen.source.particles, job.plan.problem.masses, nodes,
                   job.plan.scales.mass_unit / std::pow(nodes.spacing * job.plan.scales.length, 3),
                   values);
}

PowerSpectrum measure_power(const Job& job, const Readout& seen, std::optional<int> mesh,
                            std::optional<bool> multipoles) {
  require_periodic(job, "a spectrum");
  const Plan& plan = job.plan;
  const OutputConfig& output = plan.config.output;
  const std::int64_t count = plan.problem.count;
  const SpectrumSpec spec{
      mesh.value_or(output.power_mesh.value_or(default_power_mesh(*plan.input))),
      multipoles.value_or(output.multipoles)};
  if (spec.mesh < 4 || spec.mesh > 4096 || spec.mesh % 2 != 0)
    refuse("mesh: {} is not an even number from 4 to 4096", spec.mesh);
  if (spec.with_multipoles) require_redshift_space(plan.universe);
  const AnalysisScratch scratch(job, seen, "the spectrum's mesh",
                                SpectrumMeter::scratch_bytes(meter_spec(plan, spec, count)),
                                spec.with_multipoles);
  PowerSpectrum spectrum =
      Spectra(plan, spec, count, *job.device, scratch.get()).measure(seen.source, seen.moment.time);
  SpectrumNotes(plan, spec.mesh).add_to(spectrum, seen.moment.time);
  return spectrum;
}

HaloCatalogue find_halos(const Job& job, const std::optional<HaloLinking>& linking,
                         const Readout& seen, std::optional<double> linking_length,
                         std::optional<int> min_members, const HaloParts& parts) {
  require_periodic(job, "the halo finder");
  const Plan& plan = job.plan;
  if (plan.config.gravity.method == GravityMethod::pm && seen.moment.step > 0 &&
      !plan.config.is_users_choice("gravity.method")) {
    refuse(
        "output.halos: a mesh leaves halos too few and too light, and this run was planned for "
        "none; set it to true, or gravity.method = \"pm\" to take the mesh's");
  }
  OutputConfig keys = plan.config.output;
  keys.linking_length = linking_length.value_or(keys.linking_length);
  keys.halo_masses = parts.masses.value_or(plan.halos ? plan.halos->with_masses : keys.halo_masses);
  keys.merger_trees = false;
  keys.subhalos = parts.subhalos.value_or(keys.subhalos);
  keys.min_members = min_members.value_or(keys.min_members);
  if (!config::is_in_range("output.linking_length", keys.linking_length))
    refuse("linking_length: {} is not above 0 and at most 1", keys.linking_length);
  if (keys.min_members < 2) refuse("min_members: {} is less than 2", keys.min_members);
  if (const auto why = beyond_limits(plan, 1, true)) throw InputError(*why);
  const HaloSpec spec = choose_halos(keys, plan.config.gravity, plan, linking);
  const AnalysisScratch scratch(job, seen, "the search for halos", Halos::scratch_bytes(plan, spec),
                                true);
  return Halos(plan, spec, *job.device, scratch.get()).find(seen.moment.time, seen.by_row());
}

BoundRemnant find_remnant(const Job& job, const Readout& seen, const RemnantChoice& among) {
  const Plan& plan = job.plan;
  require_self_gravity(plan, "remnant");
  require_capacity(job, "the search for a remnant", RemnantFinder::bytes_for(plan.problem));
  if (among.types && among.types->empty()) refuse("types: the list is empty");
  if (among.ids && among.ids->empty()) refuse("ids: the list is empty");
  OutputConfig keys;
  if (among.types) keys.bound_types = *among.types;
  if (among.ids) keys.bound_ids.assign(among.ids->begin(), among.ids->end());
  Remnants remnants(plan, *job.device,
                    among.types || among.ids ? choose_candidates(*plan.labels, keys, "")
                                             : choose_candidates(*plan.labels, plan.config.output));
  return {remnants.find(seen), download(*job.device, remnants.is_bound(), plan.problem.count)};
}

}  // namespace gpusim::api
