#include "sim/drivers/api/measure.hpp"

#include <utility>

#include "io/config/key_table.hpp"
#include "io/input/fault.hpp"
#include "kernels/maps/mesh_density.hpp"
#include "sim/analysis/halos.hpp"
#include "sim/analysis/spectra.hpp"
#include "sim/setup/halo_linking.hpp"

namespace gpusim::api {
namespace {

/// Keeps a job's [output], so that an analysis can be given other keys for a while.
class BorrowedOutput {
 public:
  explicit BorrowedOutput(Job& job) : keys_(job.setup.config.output), kept_(keys_) {}
  BorrowedOutput(const BorrowedOutput&) = delete;
  BorrowedOutput& operator=(const BorrowedOutput&) = delete;
  ~BorrowedOutput() { keys_ = std::move(kept_); }

  OutputConfig* operator->() const { return &keys_; }

 private:
  OutputConfig& keys_;
  OutputConfig kept_;
};

void require_capacity(const Job& job, std::string_view what, std::uint64_t bytes) {
  if (job.setup.ranks.are_several()) refuse("{} is measured on request only on one rank", what);
  if (const std::uint64_t free = job.device->free_bytes(); bytes > free) {
    refuse("{} is too large for the memory: it needs {}, and {} are free", what,
           format_bytes(bytes), format_bytes(free));
  }
}

void require_periodic(const Job& job, std::string_view what) {
  if (job.setup.universe.isolated)
    refuse("{} needs a periodic box.boundary, but this run is isolated", what);
}

Buffer<char> scratch_for(const Job& job, std::string_view what, std::uint64_t bytes) {
  require_capacity(job, what, bytes);
  return {*job.device, static_cast<std::int64_t>(bytes)};
}

/// An isolated run's nodes lie at the centres of the cube's cells.
DensityNodes place_nodes(const Job& job, const DensityMesh& mesh, double time) {
  const Universe& universe = job.setup.universe;
  const double length = job.scales.length;
  if (!universe.isolated) {
    if (mesh.size || mesh.centre) refuse("size, centre: the mesh of a periodic box is the box");
    return {mesh.side, universe.box_size / length / mesh.side, {}, true, job.problem.order};
  }
  const double size =
      mesh.size.value_or(job.problem.has_mesh() ? universe.box_size : 8 * universe.radius);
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
          job.problem.order};
}

}  // namespace

void prepare_for_halos(Job& job) {
  if (job.setup.universe.isolated || job.setup.ranks.are_several()) return;
  const BorrowedOutput output(job);
  output->halos = true;
  std::ostream silence(nullptr);
  job.setup.halo_linking = resolve_halo_linking(job.setup, Log(silence));
}

void measure_density(const Job& job, const Observation& seen, const DensityMesh& mesh,
                     float* values) {
  if (mesh.side < 2 || mesh.side > 4096) refuse("mesh: {} is not from 2 to 4096", mesh.side);
  const DensityNodes nodes = place_nodes(job, mesh, seen.moment.time);
  require_capacity(job, "the density's mesh",
                   sizeof(std::uint64_t) * mesh.side * mesh.side * mesh.side);
  deposit_on_nodes(*seen.source.particles, job.problem.masses, nodes,
                   job.scales.mass_unit / std::pow(nodes.spacing * job.scales.length, 3), values);
}

PowerSpectrum measure_power(Job& job, const Observation& seen, std::optional<int> mesh,
                            std::optional<bool> multipoles) {
  require_periodic(job, "a spectrum");
  const BorrowedOutput output(job);
  const std::int64_t count = job.problem.count;
  const int side = mesh.value_or(output->power_mesh.value_or(default_power_mesh(count)));
  if (side < 4 || side > 4096 || side % 2 != 0)
    refuse("mesh: {} is not an even number from 4 to 4096", side);
  output->power_mesh = side;
  output->multipoles = multipoles.value_or(output->multipoles);
  check_multipoles(job.setup);
  const Buffer<char> scratch = scratch_for(
      job, "the spectrum's mesh", SpectrumMeter::scratch_bytes(meter_spec(job.subject(), count)));
  return Spectra(job.subject(), count, *job.device, Scratch(scratch.data()))
      .measure(seen.source, seen.moment.time);
}

HaloCatalogue find_halos(Job& job, const Observation& seen, std::optional<double> linking_length,
                         std::optional<int> min_members, const HaloParts& parts) {
  require_periodic(job, "the halo finder");
  const BorrowedOutput output(job);
  output->halos = true;
  output->linking_length = linking_length.value_or(output->linking_length);
  output->halo_masses = parts.masses.value_or(output->halo_masses);
  output->subhalos = parts.subhalos.value_or(output->subhalos);
  output->min_members = min_members.value_or(output->min_members);
  if (!config::is_in_range("output.linking_length", output->linking_length))
    refuse("linking_length: {} is not above 0 and at most 1", output->linking_length);
  if (output->min_members < 2) refuse("min_members: {} is less than 2", output->min_members);
  if (const auto why = job.beyond_limits(1)) throw InputError(*why);
  Halos::check(job.setup);
  const Buffer<char> scratch =
      scratch_for(job, "the search for halos", HaloFinder::scratch_bytes(job.problem.count));
  return Halos(job.subject(), *job.device, Scratch(scratch.data()))
      .find(seen.moment.time, seen.by_row());
}

}  // namespace gpusim::api
