#include "sim/lightcone/shell_maps.hpp"

#include <algorithm>
#include <cmath>

#include "io/checkpoint/entries.hpp"
#include "kernels/maps/mesh_density.hpp"
#include "kernels/physics/healpix.hpp"
#include "sim/cosmology/quadrature.hpp"

namespace gpusim {
namespace {

/// How many layers the device has room for. An open one takes 8 bytes a pixel, and a closed one 4.
struct HeldLayers {
  int open, closed;
};

/// Fewer open layers may cost more passes over the particles, but the spool costs far more.
HeldLayers held_layers(const Plan& plan) {
  // A pixel for each particle, in 0.25 to 1 GiB.
  const std::int64_t most_pixels =
      std::clamp<std::int64_t>(plan.labels->count / plan.ranks().count, 1 << 25, 1 << 27);
  const int layers = ShellMaps::layer_count(plan);
  const auto most = static_cast<int>(std::clamp<std::int64_t>(
      most_pixels / healpix::pixel_count(*plan.config.lightcone->nside), 1, layers));
  const int open = std::max(2 * most - layers, (most + 2) / 3);
  return {open, 2 * (most - open)};
}

/// A layer weighs its matter by r^2, and lensing by r. That loses a quarter of the power in a layer
/// that reaches the observer, and under 4 % in one whose edges differ by a factor of two.
int halvings(const Plan& plan) { return plan.config.lightcone->source_redshifts.empty() ? 0 : 4; }

/// Before the innermost is halved. At least 16 lie before the nearest source.
int even_layers(const Plan& plan) {
  const LightconeConfig& cone = *plan.config.lightcone;
  if (cone.source_redshifts.empty()) return cone.shells;
  const double share =
      distance_to(plan, 1 / (1 + std::ranges::min(cone.source_redshifts))) / cone_depth(plan);
  return cone.shells * static_cast<int>(std::ceil(std::min(16 / share, 1024.0) / cone.shells));
}

}  // namespace

int ShellMaps::layer_count(const Plan& plan) { return even_layers(plan) + halvings(plan); }

double ShellMaps::inner_edge(int layer) const {
  const int whole = layer - halvings(plan_);
  const double depths = layer == 0 ? 0 : whole > 0 ? whole : std::ldexp(0.5, whole);
  return depths * geometry_.depth() / even_layers(plan_);
}

std::uint64_t ShellMaps::bytes_for(const Plan& plan) {
  const auto [open, closed] = held_layers(plan);
  return healpix::pixel_count(*plan.config.lightcone->nside) *
         (open * sizeof(std::uint64_t) + closed * sizeof(float));
}

/// One map in staging memory, and the open layer in the entries of a checkpoint.
std::uint64_t ShellMaps::host_bytes_for(const Plan& plan) {
  return healpix::pixel_count(*plan.config.lightcone->nside) *
         (sizeof(float) + sizeof(std::uint64_t));
}

std::uint64_t ShellMaps::spooled_bytes(const Plan& plan, const Entries& entries) {
  const int last = layer_count(plan) - 1;
  return (last - entries.value("open_layer", last)) *
         healpix::pixel_count(*plan.config.lightcone->nside) * sizeof(float);
}

ShellMaps::ShellMaps(const Plan& plan, const ConeGeometry& geometry, Device& device)
    : plan_(plan),
      geometry_(geometry),
      device_(device),
      pixels_(healpix::pixel_count(*plan.config.lightcone->nside)),
      layers_(layer_count(plan)),
      held_(held_layers(plan).open),
      most_closed_(held_layers(plan).closed),
      fixed_mass_(device, held_ * pixels_),
      closed_(device, most_closed_ * pixels_),
      masses_(device, pixels_, MemorySpace::staging),
      spooled_from_(layers_),
      closed_from_(layers_),
      open_(layers_ - 1) {
  device.clear(fixed_mass_.data(), fixed_mass_.bytes());
}

void ShellMaps::open(RunFiles* files) {
  if (plan_.ranks().is_first())
    spool_.emplace(files, kShellSpool, (layers_ - spooled_from_) * masses_.bytes());
}

std::uint64_t* ShellMaps::on_device(int layer) const {
  return fixed_mass_.data() + layer % held_ * pixels_;
}

float* ShellMaps::closed(int layer) const {
  return closed_.data() + layer % most_closed_ * pixels_;
}

void ShellMaps::move_to_first_rank(int layer) {
  const Ranks& ranks = plan_.ranks();
  if (!ranks.are_several()) return;
  std::vector<std::uint64_t> map = download(device_, on_device(layer), pixels_);
  ranks.sum_all(map);
  if (!ranks.is_first()) std::ranges::fill(map, 0);
  device_.copy(on_device(layer), map.data(), map.size() * sizeof(std::uint64_t));
  device_.synchronize();
}

std::span<const float> ShellMaps::read(int layer) {
  const std::span masses(masses_.data(), pixels_);
  if (layer >= spooled_from_) {
    spool_->read((layers_ - 1 - layer) * pixels_, masses);
  } else if (layer >= closed_from_) {
    device_.copy(masses.data(), closed(layer), masses.size_bytes());
    device_.synchronize();
  } else if (layer < open_) {
    std::ranges::fill(masses, 0);
  } else {
    scale_fixed_masses(device_, on_device(layer), pixels_, plan_.scales.mass_unit, masses.data());
    device_.synchronize();
  }
  return masses;
}

void ShellMaps::close_next() {
  if (spooled_from_ - closed_from_ == most_closed_) spool_next();
  const int layer = --closed_from_;
  move_to_first_rank(layer);
  scale_fixed_masses(device_, on_device(layer), pixels_, plan_.scales.mass_unit, closed(layer));
  device_.clear(on_device(layer), pixels_ * sizeof(std::uint64_t));
}

void ShellMaps::spool_next() {
  const int layer = spooled_from_ - 1;
  const bool is_open = layer < closed_from_;
  if (is_open) move_to_first_rank(layer);
  if (spool_) spool_->append(read(layer));
  if (is_open) device_.clear(on_device(layer), pixels_ * sizeof(std::uint64_t));
  spooled_from_ = layer;
  closed_from_ = std::min(closed_from_, layer);
}

void ShellMaps::add(const ConeCrossings& crossings, const ConeSweep& sweep) {
  has_begun_ = true;
  ConeMaps maps{.pixels = fixed_mass_.data(),
                .nside = *plan_.config.lightcone->nside,
                .held = held_,
                .shells_per_length = static_cast<float>(even_layers(plan_)) / sweep.depth,
                .halvings = halvings(plan_),
                .farthest = open_};
  maps.nearest = std::min(maps.shell_at(std::max({sweep.inner, sweep.near_edge, 0.0F})), open_);
  for (maps.last = maps.farthest; maps.last >= maps.nearest; maps.last = maps.first - 1) {
    maps.first = std::max(maps.nearest, maps.last - held_ + 1);
    while (closed_from_ - maps.first > held_) most_closed_ > 0 ? close_next() : spool_next();
    maps.first_map = maps.first % held_;
    crossings.add_to(maps);
    open_ = maps.first;
  }
}

void ShellMaps::save(Entries& entries) {
  if (!has_begun_) return;
  while (spooled_from_ > open_ + 1) spool_next();
  if (spool_) spool_->mark_for_sync();
  move_to_first_rank(open_);
  entries["open_layer"] = open_;
  entries["its_quanta"] =
      Entries::binary(download(device_, reinterpret_cast<const std::uint8_t*>(on_device(open_)),
                               pixels_ * std::int64_t{sizeof(std::uint64_t)}));
}

void ShellMaps::load(const Entries& entries) {
  if (!entries.contains("open_layer")) return;
  has_begun_ = true;
  open_ = entries["open_layer"];
  spooled_from_ = closed_from_ = open_ + 1;
  const std::vector<std::uint8_t>& bytes = entries.at("its_quanta").get_binary();
  if (open_ < 0 || open_ >= layers_ || bytes.size() != pixels_ * sizeof(std::uint64_t))
    throw std::runtime_error("the checkpoint's maps are not those of [lightcone]");
  if (plan_.ranks().is_first()) device_.copy(on_device(open_), bytes.data(), bytes.size());
  device_.synchronize();
}

void ShellMaps::gather() {
  for (int layer = open_; layer < closed_from_; ++layer) move_to_first_rank(layer);
}

std::vector<float> ShellMaps::mass(int shell) {
  const int each = even_layers(plan_) / plan_.config.lightcone->shells;
  const int end = (shell + 1) * each + halvings(plan_);
  std::vector<float> sum(pixels_);
  for (int layer = shell == 0 ? 0 : end - each; layer < end; ++layer)
    std::ranges::transform(sum, read(layer), sum.begin(), std::plus{});
  return sum;
}

// kappa = 3/2 omega_m (H0 / c)^2 times the integral of delta r (1 - r / source) / a.
std::vector<float> ShellMaps::convergence(double source) {
  const Plan& plan = plan_;
  const double density = plan.labels->total_mass / std::pow(plan.universe.box_size, 3);
  const double strength =
      1.5 * plan.universe.cosmology->omega_m / std::pow(hubble_distance(plan), 2);
  const double reached = std::max(distance_to(plan, *plan.config.time.end), 0.0);
  std::vector<float> kappa(pixels_);
  for (int layer = open_; layer < layers_ && inner_edge(layer) < source; ++layer) {
    const double near = std::max(inner_edge(layer), reached), far = inner_edge(layer + 1);
    if (near >= std::min(far, source)) continue;
    const double weight =
        strength *
        integrate([&](double r) { return r * (1 - r / source) / geometry_.scale_factor_at(r); },
                  near, std::min(far, source), far - near);
    const double mean = density * 4 * M_PI / 3 * (std::pow(far, 3) - std::pow(near, 3)) /
                        static_cast<double>(pixels_);
    const auto per_mass = static_cast<float>(weight / mean), offset = static_cast<float>(weight);
    std::ranges::transform(kappa, read(layer), kappa.begin(),
                           [&](float sum, float mass) { return sum + (per_mass * mass - offset); });
  }
  return kappa;
}

}  // namespace gpusim
