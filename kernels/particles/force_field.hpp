#pragma once

#include "kernels/physics/body.hpp"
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

  /// By row: the fast terms' squared orbital frequency, as a force over a length.
  const float* frequencies2 = nullptr;

  /// The force over the length that a step must resolve. That is the softening radius, or less in
  /// the cusp of a force term, which nothing softens. It stops at 1/1024 of that radius, lest a
  /// particle that rests in the cusp stall the run.
  template <class Real>
  [[nodiscard]] GPUSIM_HD Real with_cusps(Real force_over_radius, Row row) const {
    if (frequencies2 == nullptr) return force_over_radius;
    const Real of_cusp = Real(4) * frequencies2[row];
    if (of_cusp <= force_over_radius) return force_over_radius;
    return of_cusp < 1024 * force_over_radius ? of_cusp : 1024 * force_over_radius;
  }

  /// All of the force but TreePM's long-range part.
  template <int Order>
  [[nodiscard]] GPUSIM_HD Vec3 force(const AnyView& particles, std::int64_t slot) const {
    const Row row = particles[Field::row][slot];
    if (accelerations != nullptr) return with_terms(accelerations[row].force, fast_terms, row);
    const auto cloud = cloud_at<Order>(particles, slot, particles.position(slot), mesh.mesh);
    return with_terms(mesh_force_on<Order, Loops::rolled>(cloud, mesh.mesh, mesh), fast_terms, row);
  }

  [[nodiscard]] GPUSIM_HD Acceleration far_acceleration(const AnyView& particles,
                                                        std::int64_t slot) const {
    if (far_accelerations == nullptr) return {};
    const Row row = particles[Field::row][slot];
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
    const Row row = particles[Field::row][slot];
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
