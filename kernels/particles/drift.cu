#include "kernels/backend/for_each.cuh"
#include "kernels/particles/drift.hpp"
#include "kernels/physics/move.hpp"

namespace gpusim {
namespace {

struct Drift {
  AnyView particles;
  Space space;
  KickDrift update;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    space.move(particles, slot, particles.velocity(slot), update);
  }
};

}  // namespace

void drift_particles(Workspace& work, const KickDrift& update) {
  work.patches.boxes_outdated();
  if (work.particles.is_compact())
    return work.particles.compact().add_drifts(update.drift, update.next_drift);
  for_each(work.device, work.problem.count,
           Drift{work.particles.view(), {work.problem.mesh, work.problem.is_periodic()}, update});
}

}  // namespace gpusim
