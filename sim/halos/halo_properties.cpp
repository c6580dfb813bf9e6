#include "sim/halos/halo_properties.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpusim {
namespace {

constexpr std::size_t kSpheresAtOnce = 1 << 18;

/// Such a sphere holds a neighbour, and says nothing of the group. Without those, all the spheres
/// together hold at most this many times the groups' mass, which bounds the work.
bool is_swamped(const HaloCatalogue& halos, std::size_t halo) {
  constexpr double kMostOverOwnMass = 100;
  return halos.spheres.value()[halo].masses[0] > kMostOverOwnMass * halos.masses[halo];
}

HaloSphere critical_sphere(const ParticleSystem& system, const HaloSpec& spec,
                           const HaloCatalogue& halos, std::size_t halo) {
  const Scales& scales = system.scales;
  const HaloSpheres& spheres = halos.spheres.value()[halo];
  const double mass = spheres.masses[0], radius = spheres.radii[0], a = halos.time;
  if (mass == 0 || is_swamped(halos, halo)) return {};
  const auto in = [](double unit, double value) { return static_cast<float>(value / unit); };
  const auto vector_in = [&](double unit, const double* x) {
    return Vec3{in(unit, x[0]), in(unit, x[1]), in(unit, x[2])};
  };
  const double speed = std::sqrt(system.universe.gravitational_constant * mass / (a * radius));
  return {
      .centre = vector_in(scales.length, spheres.centre.data()),
      .radius = in(scales.length, radius),
      .velocity = vector_in(scales.momentum, &halos.velocities[3 * halo]),
      .speed = in(scales.peculiar_velocity(a), speed),
      .fixed_mass = in(scales.mass_unit, mass),
      .member_mass =
          in(scales.mass_unit, halos.masses[halo] / static_cast<double>(halos.lengths[halo])),
      // Within the softening, only the mass counts, and not how it is spread.
      .inner_edge = std::clamp(in(radius, Softening::kSplineRadius * spec.softening), 0.02F, 0.3F)};
}

/// Nothing for an empty sphere.
std::optional<SphereContents> contents_of(const SphereSums& sums, const HaloSphere& sphere) {
  const std::uint64_t mass = std::reduce(std::begin(sums.profile), std::end(sums.profile));
  if (mass == 0) return std::nullopt;
  const auto mean = [&](std::uint64_t sum) {
    return static_cast<double>(static_cast<std::int64_t>(sum)) / static_cast<double>(mass);
  };
  SphereContents contents{.heavy_share = mean(sums.heavy)};
  for (int axis = 0; axis < 3; ++axis) {
    const int next = (axis + 1) % 3, last = (axis + 2) % 3;
    contents.offset[axis] = mean(sums.offset[axis]);
    contents.angular_momentum[axis] = mean(sums.angular_momentum[axis]) -
                                      mean(sums.offset[next]) * mean(sums.velocity[last]) +
                                      mean(sums.offset[last]) * mean(sums.velocity[next]);
  }
  for (int bin = 0; bin < SphereSums::kBins; ++bin) {
    contents.shares[bin] = mean(sums.profile[bin]);
    contents.outer_edges[bin] = std::pow(sphere.inner_edge, 1 - bin / (SphereSums::kBins - 1.0));
  }
  return contents;
}

/// The registered columns of one table, as they grow.
template <class Source>
class PropertyColumns {
 public:
  explicit PropertyColumns(const Universe& universe) : universe_(universe) {
    std::ranges::sort(properties_, {},
                      [](const auto& each) { return std::string_view(each.name); });
  }

  /// Without a source, every value is `absent`.
  void add_row(const Source* source, double absent = 0) {
    for (std::size_t i = 0; i < properties_.size(); ++i) {
      const auto row = source != nullptr ? properties_[i].of(*source, universe_)
                                         : std::array{absent, absent, absent};
      values_[i].insert(values_[i].end(), row.begin(), row.begin() + properties_[i].width);
    }
  }

  void move_to(const std::string& table, std::vector<HaloColumn>& columns) {
    for (std::size_t i = 0; i < properties_.size(); ++i) {
      const HaloProperty<Source>& property = properties_[i];
      columns.push_back(
          {table + '/' + property.name, std::move(values_[i]), property.width, property.scaling});
    }
  }

 private:
  const Universe& universe_;
  std::vector<HaloProperty<Source>> properties_ = PropertyRegistration<Source>::all();
  std::vector<std::vector<double>> values_{properties_.size()};
};

}  // namespace

void add_halo_properties(Device& device, const ParticleSystem& system, const HaloSpec& spec,
                         const ReadoutSource& source, HaloCatalogue& halos) {
  if (spec.with_masses) {
    PropertyColumns<SphereContents> columns(system.universe);
    const std::size_t count = halos.lengths.size();
    for (std::size_t first = 0; system.ranks().any(first < count); first += kSpheresAtOnce) {
      std::vector<HaloSphere> spheres;
      for (std::size_t halo = first; halo < std::min(first + kSpheresAtOnce, count); ++halo)
        spheres.push_back(critical_sphere(system, spec, halos, halo));
      const std::vector<SphereSums> sums =
          sum_spheres(device, source, system.problem, spec.filter, system.ranks().join(spheres));
      for (std::size_t i = 0; i < spheres.size(); ++i) {
        const std::optional<SphereContents> contents = contents_of(sums[i], spheres[i]);
        columns.add_row(contents ? &*contents : nullptr, is_swamped(halos, first + i) ? NAN : 0);
      }
    }
    columns.move_to("Group", halos.properties);
  }
  if (!halos.subhalos) return;
  PropertyColumns<Subhalo> columns(system.universe);
  for (const Subhalo& subhalo : *halos.subhalos) columns.add_row(&subhalo);
  columns.move_to("Subhalo", halos.properties);
}

}  // namespace gpusim
