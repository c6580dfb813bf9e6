#pragma once

#include "kernels/backend/for_each.cuh"
#include "kernels/stages/dispatch.hpp"
#include "kernels/stages/stage.hpp"

namespace gpusim {

/// Out of line, so that it is compiled once for all layouts.
template <int Order, class Position, class Potential>
GPUSIM_HD_OUTLINE Vec3 force_from_whole_mesh(Position position, const Potential& potential) {
  return mesh_force<Order>(position, potential.mesh, potential);
}

template <class Particles, int Order, class Potential>
struct PushParticle {
  Particles particles;
  Potential potential;
  KickDrift update;
  const std::uint32_t* slots = nullptr;  ///< The order to go in.

  GPUSIM_HD void operator()(std::int64_t turn) const {
    const std::int64_t slot = slots == nullptr ? turn : slots[turn];
    auto particle = particles.load(slot);
    update.apply(particle, force_from_whole_mesh<Order>(particle.position, potential),
                 potential.mesh);
    particles.store_motion(slot, particle);
  }
};

/// Pushes each particle on its own, reading potential(x, y, z) at the nodes around it.
template <class Potential>
void push_each_particle(Workspace& work, const Potential& potential, const KickDrift& update,
                        const std::uint32_t* slots = nullptr) {
  with_view_and_order(work.particles.mapping(), work.problem, [&]<class Particles, int Order>() {
    const Particles particles(work.particles.pointers());
    for_each(work.device, work.problem.count,
             PushParticle<Particles, Order, Potential>{particles, potential, update, slots});
  });
  work.patches.boxes_outdated();
}

}  // namespace gpusim
