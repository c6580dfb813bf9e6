#include "sim/halos/halo_properties.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace gpusim {
namespace {

constexpr std::size_t kSpheresAtOnce = 1 << 18;

/// A sphere that holds a far larger neighbour is sampled, with so many particles for each member of
/// its own group. Otherwise the small groups within a cluster would each add up all of it.
constexpr double kMostDrawsOfMember = 100;

/// In softenings. Within it, only a profile's mass counts, and not how it is spread. A halo swells
/// under the softened force, which takes a tenth of a cusp's mass out of the kernel's own radius,
/// and about 1 % out of three.
constexpr double kSoftenedCore = 3 * Softening::kSplineRadius;

HaloSphere critical_sphere(const ParticleSystem& system, const HaloSpec& spec,
                           const HaloCatalogue& halos, std::size_t halo) {
  const Scales& scales = system.scales;
  const HaloSpheres& spheres = halos.spheres.value()[halo];
  const double mass = spheres.masses[0], radius = spheres.radii[0], a = halos.time;
  if (mass == 0) return {};
  const auto in = [](double unit, double value) { return static_cast<float>(value / unit); };
  const auto vector_in = [&](double unit, const double* x) {
    return Vec3{in(unit, x[0]), in(unit, x[1]), in(unit, x[2])};
  };
  const double speed = std::sqrt(system.universe.gravitational_constant * mass / (a * radius));
  return {.centre = vector_in(scales.length, spheres.centre.data()),
          .radius = in(scales.length, radius),
          .velocity = vector_in(scales.momentum, &halos.velocities[3 * halo]),
          .speed = in(scales.peculiar_velocity(a), speed),
          .fixed_mass = in(scales.mass_unit, mass),
          .member_mass =
              in(scales.mass_unit, halos.masses[halo] / static_cast<double>(halos.lengths[halo])),
          .inner_edge = std::clamp(in(radius, kSoftenedCore * spec.softening), 0.02F, 0.5F),
          .least_weight = in(scales.mass_unit, mass / (kMostDrawsOfMember *
                                                       static_cast<double>(halos.lengths[halo])))};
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

  /// source_of(row) gives a pointer or an optional. Without a source, every value is 0.
  template <class SourceOf>
  void add_rows(std::size_t count, SourceOf source_of) {
    const std::size_t first = std::exchange(rows_, rows_ + count);
    for (std::size_t i = 0; i < properties_.size(); ++i)
      values_[i].resize(rows_ * properties_[i].width);
#pragma omp parallel for schedule(dynamic, 64) if (count > 1024)
    for (std::size_t row = 0; row < count; ++row) {
      const auto source = source_of(row);
      for (std::size_t i = 0; source && i < properties_.size(); ++i) {
        const int width = properties_[i].width;
        std::copy_n(properties_[i].of(*source, universe_).begin(), width,
                    &values_[i][(first + row) * width]);
      }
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
  std::size_t rows_ = 0;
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
      columns.add_rows(spheres.size(),
                       [&](std::size_t i) { return contents_of(sums[i], spheres[i]); });
    }
    columns.move_to("Group", halos.properties);
  }
  if (!halos.subhalos) return;
  PropertyColumns<Subhalo> columns(system.universe);
  columns.add_rows(halos.subhalos->size(), [&](std::size_t i) { return &(*halos.subhalos)[i]; });
  columns.move_to("Subhalo", halos.properties);
}

}  // namespace gpusim
