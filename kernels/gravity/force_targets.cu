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
    particles.kick(slot, [&](const auto& from) {
      const auto to = update.kicked(from, fast == nullptr ? Vec3{} : fast[row].force);
      return slow == nullptr ? to : multiply_add(update.far_kick, slow[row].force, to);
    });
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
