#pragma once

#include "kernels/physics/body.hpp"
#include "kernels/physics/mesh_potential.hpp"
#include "layouts/any_view.hpp"

namespace gpusim {

/// Where the last force evaluation left its result: in a pull for each row, or else on the mesh.
struct ForceField {
  const Pull* pulls = nullptr;
  const Pull* far_pulls = nullptr;  ///< TreePM's mesh force, which has kicks of its own.
  LinearPotential mesh{};
  int order = 2;
  NodePotentials own{};  ///< Of one quantum on the mesh.

  /// All of the force but the far pull.
  template <int Order>
  [[nodiscard]] GPUSIM_HD Vec3 force(const AnyView& particles, std::int64_t slot) const {
    if (pulls != nullptr) return pulls[particles[Field::row][slot]].force;
    return mesh_force<Order, Loops::rolled>(particles.position(slot), mesh.mesh, mesh);
  }

  [[nodiscard]] GPUSIM_HD Pull far_pull(const AnyView& particles, std::int64_t slot) const {
    return far_pulls == nullptr ? Pull{} : far_pulls[particles[Field::row][slot]];
  }

  /// Without the particle's own term.
  template <int Order>
  [[nodiscard]] GPUSIM_HD float potential(const AnyView& particles, std::int64_t slot,
                                          float quanta) const {
    if (pulls == nullptr) return mesh_potential<Order>(particles.position(slot), quanta, mesh, own);
    return pulls[particles[Field::row][slot]].potential + far_pull(particles, slot).potential;
  }

  /// The velocity after a kick, which is not stored. A kick of zero needs no forces.
  template <int Order>
  [[nodiscard]] GPUSIM_HD Vec3 kicked(const AnyView& particles, std::int64_t slot, float kick,
                                      float far_kick) const {
    Vec3 velocity = particles.velocity(slot);
    if (kick != 0) velocity = multiply_add(kick, force<Order>(particles, slot), velocity);
    if (far_kick != 0) velocity = multiply_add(far_kick, far_pull(particles, slot).force, velocity);
    return velocity;
  }
};

}  // namespace gpusim
