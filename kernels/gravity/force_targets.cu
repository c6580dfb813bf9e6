#include "kernels/backend/for_each.cuh"
#include "kernels/gravity/force_targets.hpp"

namespace gpusim {

namespace {

struct KickByTerms {
  AnyView particles;
  const Acceleration* fast;
  const Acceleration* slow;
  KickDrift update;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const Row row = particles[Field::row][slot];
    Vec3 velocity =
        update.kicked(particles.velocity(slot), fast == nullptr ? Vec3{} : fast[row].force);
    if (slow != nullptr) velocity = multiply_add(update.far_kick, slow[row].force, velocity);
    repeat<3>([&](int axis) { particles[velocity_field(axis)].set(slot, velocity[axis]); });
  }
};

}  // namespace

KickDrift kick_by_terms(Workspace& work, const Acceleration* fast, const Acceleration* slow,
                        KickDrift update) {
  for_each(work.device, work.problem.count, KickByTerms{work.particles.view(), fast, slow, update});
  update.damping = 1;
  return update;
}

}  // namespace gpusim
