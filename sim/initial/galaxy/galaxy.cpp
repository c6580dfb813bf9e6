#include "sim/initial/galaxy/galaxy.hpp"

#include <algorithm>
#include <utility>

#include "io/input/fault.hpp"
#include "sim/initial/galaxy/disc_equilibrium.hpp"
#include "sim/initial/galaxy/surroundings.hpp"
#include "sim/initial/sphere_equilibrium.hpp"

namespace gpusim {
namespace {

using Triplet = GalaxyPart::Vector;

Triplet times(double factor, const Triplet& x) {
  return {factor * x[0], factor * x[1], factor * x[2]};
}

double unit_of_speed(double gravity_times_mass, double radius) {
  const double speed = std::sqrt(gravity_times_mass / radius);
  if (!(speed > 1e-100 && speed < 1e100))
    refuse("generate: a part's mass, with its radius and G, gives speeds of {:.3g}", speed);
  return speed;
}

class Spheroid final : public GalaxyPart {
 public:
  Spheroid(const SpheroidConfig& keys, double gravitational_constant, const FeltMass& felt,
           const HostAround& host)
      : model_(model_of(keys)),
        length_(keys.radius),
        speed_(unit_of_speed(gravitational_constant * keys.mass, length_)),
        equilibrium_(model_, [&](double radius) {
          const double r = radius * length_;
          return (felt(r) + r * r * host.inward_on_sphere(r)) / (speed_ * speed_ * length_);
        }) {}

  [[nodiscard]] Vector draw_position(double mass, RowRandom& random) const override {
    return random.vector(length_ * model_.radius_holding(mass * model_.kept_mass));
  }
  [[nodiscard]] Vector draw_velocity(const Vector& position, RowRandom& random) const override {
    return times(speed_, equilibrium_.draw_velocity(times(1 / length_, position), random));
  }

 private:
  SphereModel model_;
  double length_, speed_;
  SphereEquilibrium equilibrium_;
};

class Disc final : public GalaxyPart {
 public:
  /// `own` is the softening of its own gravity, if it has any.
  Disc(const DiscConfig& keys, double gravitational_constant, const std::optional<Smoothing>& own,
       const FeltMass& spheroids, const HostAround& host, Remarks& remarks)
      : length_(keys.radius),
        height_(keys.height / length_),
        speed_(unit_of_speed(gravitational_constant * keys.mass, length_)),
        equilibrium_(whole_field(own, spheroids, host, remarks), keys.toomre_q) {
    const auto [density, dispersion] = equilibrium_.misfit();
    const bool fits = density < 0.03 && dispersion < 0.1;
    if (height_ > 0.5) {
      remarks.doubt(
          "generate.disc.height: {:g} is over half of the disc's radius, and only a thinner disc "
          "can be put in equilibrium",
          keys.height);
    } else if (!fits && own && own->length > length_ / 2) {
      remarks.doubt(
          "gravity: the softening, or the mesh, blurs it over {:.2g}, which is too much to hold a "
          "disc of radius {:g}; lower gravity.softening, or use a tree",
          own->length, length_);
    } else if (!fits) {
      remarks.doubt(
          "generate.disc.toomre_q: at {:g} the disc is too hot for its gravity to hold, so it has "
          "no equilibrium; lower it or the softening, or add mass to the halo",
          keys.toomre_q);
    }
    if (const double stirred = equilibrium_.stirred_radius(); stirred > 1) {
      remarks.note(
          "the disc is so thick for its mass that Q is above {:g} out to a radius of {:.2g}",
          keys.toomre_q, stirred * length_);
    }
  }

  [[nodiscard]] Vector draw_position(double mass, RowRandom& random) const override {
    return times(length_, draw_disc_position(mass, height_, random));
  }
  [[nodiscard]] Vector draw_velocity(const Vector& position, RowRandom& random) const override {
    return times(speed_, equilibrium_.draw_velocity(times(1 / length_, position), random));
  }

  [[nodiscard]] double mean_square_vertical(double radius) const {
    return speed_ * speed_ *
           equilibrium_.vertical2(static_cast<int>(DiscField::ring_at(radius / length_)));
  }

 private:
  [[nodiscard]] DiscField whole_field(const std::optional<Smoothing>& own,
                                      const FeltMass& spheroids, const HostAround& host,
                                      Remarks& remarks) const {
    DiscField field{height_};
    if (own) field.add_own_gravity({own->kernel, own->length / length_});
    const double unit = speed_ * speed_ / length_;
#pragma omp parallel for schedule(dynamic, 4)
    for (int i = 0; i < DiscField::kRings; ++i) {
      for (int j = 0; j < DiscField::kLayers; ++j) {
        const double radius = length_ * DiscField::radius_of(i), z = length_ * field.z_of(j);
        const double r = std::hypot(radius, z);
        const double frequency2 = spheroids(r) / r / r / r;
        const auto [inward, downward] = host.on_ring(radius, z);
        DiscField::Acceleration& sum = field.rings[i][j];
        // Never outward, so that every ring has a circular orbit.
        sum.inward = std::max(sum.inward + (frequency2 * radius + inward) / unit, 1e-30);
        sum.downward += (frequency2 * z + downward) / unit;
      }
    }
    const int ring = static_cast<int>(DiscField::ring_at(2));
    if (host.twist_on_ring(length_ * DiscField::radius_of(ring)) >
        0.03 * unit * field.rings[ring][0].inward) {
      remarks.doubt(
          "generate.inclination: the disc does not lie in a plane of symmetry of its host, which "
          "would twist it, so it has no equilibrium");
    }
    return field;
  }

  double length_, height_, speed_;
  DiscEquilibrium equilibrium_;
};

/// Encounters with the halo's particles raise the disc's mean v_z^2 by about
/// 4 G^2 rho m ln(Lambda) t / sigma. It is judged at the radius that holds 80 % of the disc.
void check_heating(const GenerateConfig& keys, const SphericalMass& halo, const Disc& disc,
                   const RunForces& forces, Remarks& remarks) {
  const double radius = 3 * keys.disc->radius, inner = 0.9 * radius, outer = 1.1 * radius;
  const FeltMass within({halo}, {}, halo.type);
  const double density =
      (within(outer) - within(inner)) / (4 * M_PI * radius * radius * (outer - inner));
  const double softening = forces.between(halo.type, GalaxyPart::kDiscType).length;
  const auto count = static_cast<double>(keys.halo->count);
  const double sigma = std::sqrt(halo.gravity_times_mass / (12 * halo.radius));
  const double gain = 4 * density * halo.gravity_times_mass / count * forces.duration / sigma *
                      std::log1p(radius / std::max(softening, 1e-3 * radius));
  const double rise = std::sqrt(1 + gain / disc.mean_square_vertical(radius)) - 1;
  if (rise < 0.3) return;
  const double enough = count * gain / disc.mean_square_vertical(radius) / 0.21;
  const double digit = std::pow(10, std::floor(std::log10(enough)));
  remarks.warn(
      "generate.halo.count: so few particles will heat the disc, whose vertical dispersion at "
      "three radii may grow {:.1f} times in this run; about {:.0f} would keep that to 1.1",
      1 + rise, digit * std::ceil(enough / digit));
}

}  // namespace

std::vector<std::unique_ptr<GalaxyPart>> make_galaxy(const GenerateConfig& keys,
                                                     const Placement& place,
                                                     const GalaxyPart::Vector& velocity,
                                                     double gravitational_constant,
                                                     const RunForces& forces, Remarks& remarks) {
  std::vector<SphericalMass> sources = sources_of(keys, gravitational_constant);
  const HostAround host = centred_host(forces, place, velocity, sources, remarks);
  const bool has_own_gravity = forces.has_self_gravity || host.is_empty();
  if (!has_own_gravity) sources.clear();
  if (!forces.has_self_gravity && host.is_empty()) {
    remarks.doubt(
        R"(gravity.method: under "none" only a host that is centred on the galaxy can hold it, )"
        "and there is none");
  }

  std::vector<std::unique_ptr<GalaxyPart>> parts;
  const auto add_spheroid = [&](int type, const SpheroidConfig& part) {
    parts.push_back(std::make_unique<Spheroid>(part, gravitational_constant,
                                               FeltMass(sources, forces, type), host));
  };
  if (keys.halo) add_spheroid(GalaxyPart::kHaloType, *keys.halo);
  if (keys.disc) {
    constexpr int kType = GalaxyPart::kDiscType;
    std::vector<SphericalMass> spheroids = sources;
    std::erase_if(spheroids, [](const SphericalMass& source) { return source.type == kType; });
    auto disc = std::make_unique<Disc>(
        *keys.disc, gravitational_constant,
        has_own_gravity ? std::optional(forces.softening[kType]) : std::nullopt,
        FeltMass(spheroids, forces, kType), host, remarks);
    if (keys.halo && has_own_gravity) check_heating(keys, sources.front(), *disc, forces, remarks);
    parts.push_back(std::move(disc));
    if (keys.disc->toomre_q < 1 && has_own_gravity)
      remarks.warn("generate.disc.toomre_q: below 1, a thin disc breaks up into rings and clumps");
  }
  if (keys.bulge) add_spheroid(GalaxyPart::kBulgeType, *keys.bulge);
  return parts;
}

}  // namespace gpusim
