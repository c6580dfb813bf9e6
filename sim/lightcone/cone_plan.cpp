#include "sim/lightcone/cone_plan.hpp"

#include <cmath>

#include "io/input/fault.hpp"
#include "kernels/physics/healpix.hpp"
#include "sim/engine/limits.hpp"
#include "sim/lightcone/shell_maps.hpp"

namespace gpusim {
namespace {

constexpr double kMostBoxesDeep = 40;

}  // namespace

double boxes_in_cone(const Plan& plan) {
  const double reached = std::max(distance_to(plan, *plan.config.time.end), 0.0);
  return 4 * M_PI / 3 * (std::pow(cone_depth(plan), 3) - std::pow(reached, 3)) /
         std::pow(plan.universe.box_size, 3);
}

void check_lightcone_limits(const Plan& plan) {
  const Config& config = plan.config;
  if (!config.lightcone) return;
  const Universe& universe = plan.universe;
  if (!universe.cosmology) refuse("lightcone: it needs a comoving run, with [cosmology]");
  if (!universe.units && universe.hubble_constant != 100)
    refuse(
        "lightcone: it needs the speed of light, and so units.length, units.mass and "
        "units.velocity");
  const double redshift = *config.lightcone->redshift, first = 1 / (1 + redshift);
  if (first < *config.time.start * (1 - 1e-9)) {
    refuse("lightcone.redshift: {:g} is deeper than the run's start, at z = {:.6g}", redshift,
           1 / *config.time.start - 1);
  }
  if (first >= *config.time.end) {
    refuse(
        "lightcone.redshift: the cone begins at z = {:g}, and the run ends before, at z = {:.6g}",
        redshift, 1 / *config.time.end - 1);
  }
  const double depth = cone_depth(plan);
  // By this share, a sphere's area differs from that in flat space.
  if (std::abs(universe.cosmology->omega_curvature()) * std::pow(depth / hubble_distance(plan), 2) /
          3 >
      1e-3) {
    refuse("lightcone: it is laid out in flat space, and the curvature is {:.3g}",
           universe.cosmology->omega_curvature());
  }
  if (depth > kMostBoxesDeep * universe.box_size) {
    refuse("lightcone.redshift: {:g} is {:.3g} boxes deep, and the limit is {:g}", redshift,
           depth / universe.box_size, kMostBoxesDeep);
  }
  if (config.lightcone->has_particles() && plan.labels->count / plan.ranks().count >= kMostSortable)
    refuse("lightcone.particles: the limit is {} particles on a rank", kMostSortable);
}

std::string describe_lightcone(const Plan& plan) {
  if (!plan.config.lightcone) return {};
  const LightconeConfig& cone = *plan.config.lightcone;
  const double depth = cone_depth(plan), boxes = boxes_in_cone(plan);
  std::string text =
      fmt::format("lightcone: {:.5g} deep, with the volume of {:.3g} boxes\n", depth, boxes);
  if (cone.has_particles()) {
    const auto rows = static_cast<std::uint64_t>(boxes * static_cast<double>(plan.problem.count));
    text += fmt::format("lightcone.hdf5: about {} rows, {}; and {} while the run lasts\n", rows,
                        format_bytes(rows * (plan.problem.has_mass_array() ? 40 : 36)),
                        format_bytes(rows * sizeof(ConeRow)));
  }
  if (cone.nside) {
    const std::uint64_t map_bytes = healpix::pixel_count(*cone.nside) * sizeof(float);
    text += fmt::format("maps.hdf5: {}; and up to {} while the run lasts\n",
                        format_bytes(map_bytes * (cone.shells + cone.source_redshifts.size())),
                        format_bytes(map_bytes * ShellMaps::layer_count(plan)));
  }
  return text;
}

std::vector<Check> check_lightcone(const Plan& plan) {
  const LightconeConfig& cone = *plan.config.lightcone;
  const double depth = cone_depth(plan), box = plan.universe.box_size;
  std::vector<Check> checks;
  if (const double missing = distance_to(plan, *plan.config.time.end); missing > 0) {
    checks.push_back(
        {Verdict::warning,
         fmt::format("the lightcone's observer is at a = 1, so a run that ends at {:g} "
                     "leaves the nearest {:.4g} of its {:.4g} empty",
                     *plan.config.time.end, missing, depth)});
  }
  if (depth > box && cone.rotate != true) {
    checks.push_back(
        {Verdict::warning,
         fmt::format("lightcone.rotate is false in a cone {:.3g} boxes deep, so its structures "
                     "line up along the box's axes",
                     depth / box)});
  } else if (depth > box / 2) {
    checks.push_back(
        {Verdict::note,
         fmt::format("the lightcone is {:.3g} boxes across, so each structure is seen in several "
                     "directions, and none is longer than the box",
                     2 * depth / box)});
  }
  if (!cone.nside) return checks;
  const double per_pixel = boxes_in_cone(plan) * static_cast<double>(plan.labels->count) /
                           static_cast<double>(healpix::pixel_count(*cone.nside));
  if (per_pixel < 1) {
    checks.push_back({Verdict::warning,
                      fmt::format("lightcone.nside = {} leaves {:.2g} particles to a pixel in the "
                                  "whole cone, so the maps' pixels show mostly shot noise",
                                  *cone.nside, per_pixel)});
  }
  if (plan.config.gravity.method != GravityMethod::pm) return checks;
  // The power is about 5 % low from a quarter of the mesh's Nyquist frequency on.
  const double nearest = cone.source_redshifts.empty()
                             ? depth
                             : distance_to(plan, 1 / (1 + std::ranges::min(cone.source_redshifts)));
  const double resolved = M_PI / 4 * *plan.config.gravity.mesh / box * nearest / 2;
  checks.push_back(
      {resolved < *cone.nside / 4.0 ? Verdict::warning : Verdict::note,
       fmt::format("the mesh resolves the lightcone's maps to about l = {:.0f}, and their pixels "
                   "reach {}; a finer gravity.mesh or treepm resolves more",
                   resolved, 3 * *cone.nside)});
  return checks;
}

}  // namespace gpusim
