#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/push_by_accelerations.hpp"
#include "kernels/physics/move.hpp"

namespace gpusim {
namespace {

struct PushByAccelerations {
  AnyView particles;
  const Acceleration* accelerations;
  const Acceleration* far_accelerations;
  KickDrift update;
  Space space;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const Row row = particles[Field::row][slot];
    const Vec3 velocity = particles.kick(slot, [&](const auto& from) {
      const auto to = update.kicked(from, accelerations[row].force);
      return update.far_kick == 0 ? to
                                  : multiply_add(update.far_kick, far_accelerations[row].force, to);
    });
    space.move(particles, slot, velocity, update);
  }
};

}  // namespace

void push_by_accelerations(Workspace& work, const ForceField& forces, const KickDrift& update) {
  for_each(work.device, work.problem.count,
           PushByAccelerations{work.particles.view(),
                               forces.accelerations,
                               forces.far_accelerations,
                               update,
                               {work.problem.mesh, work.problem.is_periodic()}});
  work.patches.boxes_outdated();
}

}  // namespace gpusim
