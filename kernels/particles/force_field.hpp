#pragma once

#include "kernels/physics/body.hpp"
#include "kernels/physics/field_rates.hpp"
#include "kernels/physics/mesh_potential.hpp"
#include "layouts/any_view.hpp"

namespace gpusim {

/// Where the last force evaluation left its result: in an acceleration for each row, or else on the
/// mesh.
struct ForceField {
  const Acceleration* accelerations = nullptr;
  const Acceleration* far_accelerations =
      nullptr;  ///< TreePM's mesh force, which has kicks of its own.
  LinearPotential mesh{};
  int order = 2;
  NodePotentials own{};  ///< Of one unit of fixed-point mass on the mesh.

  /// What force terms add to the particles' own gravity, by row: those that are kicked with every
  /// step, and those that are kicked with the long-range force.
  const Acceleration* fast_terms = nullptr;
  const Acceleration* slow_terms = nullptr;

  const FieldRates* rates = nullptr;  ///< Of the fast terms, by row, where the steps adapt.
  bool are_all_rates_stated = false;  ///< No term may change in a way that those do not show.

  /// All of the force but TreePM's long-range part.
  template <int Order>
  [[nodiscard]] GPUSIM_HD Vec3 force(const AnyView& particles, std::int64_t slot) const {
    const auto row = static_cast<Row>(particles.row(slot));
    if (accelerations != nullptr) return with_terms(accelerations[row].force, fast_terms, row);
    const auto cloud = cloud_at<Order>(particles, slot, particles.position(slot), mesh.mesh);
    return with_terms(mesh_force_on<Order, Loops::rolled>(cloud, mesh.mesh, mesh), fast_terms, row);
  }

  [[nodiscard]] GPUSIM_HD Acceleration far_acceleration(const AnyView& particles,
                                                        std::int64_t slot) const {
    if (far_accelerations == nullptr) return {};
    const auto row = static_cast<Row>(particles.row(slot));
    return {with_terms(far_accelerations[row].force, slow_terms, row),
            far_accelerations[row].potential};
  }

  /// Without the particle's own term.
  template <int Order>
  [[nodiscard]] GPUSIM_HD float potential(const AnyView& particles, std::int64_t slot,
                                          float fixed_mass) const {
    const float gravity =
        accelerations == nullptr
            ? mesh_potential<Order>(particles.position(slot), fixed_mass, mesh, own)
            : accelerations[particles[Field::row][slot]].potential +
                  far_acceleration(particles, slot).potential;
    return gravity + external_potential(particles, slot);
  }

  /// The part of that which force terms give.
  [[nodiscard]] GPUSIM_HD float external_potential(const AnyView& particles,
                                                   std::int64_t slot) const {
    const auto row = static_cast<Row>(particles.row(slot));
    return (fast_terms == nullptr ? 0 : fast_terms[row].potential) +
           (slow_terms == nullptr ? 0 : slow_terms[row].potential);
  }

  /// The velocity after a kick, which is not stored. A kick of zero needs no forces.
  template <int Order>
  [[nodiscard]] GPUSIM_HD Vec3 kicked(const AnyView& particles, std::int64_t slot, float kick,
                                      float far_kick) const {
    Vec3 velocity = particles.velocity(slot);
    if (kick != 0) velocity = multiply_add(kick, force<Order>(particles, slot), velocity);
    if (far_kick != 0)
      velocity = multiply_add(far_kick, far_acceleration(particles, slot).force, velocity);
    return velocity;
  }

 private:
  GPUSIM_HD static Vec3 with_terms(const Vec3& gravity, const Acceleration* terms, Row row) {
    return terms == nullptr ? gravity : multiply_add(1, terms[row].force, gravity);
  }
};

}  // namespace gpusim
