#include "kernels/backend/for_each.cuh"
#include "kernels/ops/drift.hpp"

namespace gpusim {
namespace {

struct Drift {
  AnyView particles;
  MeshGeometry mesh;
  float drift;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const Vec3 moved = drifted(particles.position(slot), particles.velocity(slot), drift, mesh);
    repeat<3>([&](int axis) { particles[position_field(axis)].set(slot, moved[axis]); });
  }
};

}  // namespace

void drift_particles(Workspace& work, float drift) {
  for_each(work.device, work.problem.count, Drift{work.particles.view(), work.problem.mesh, drift});
  work.patches.boxes_outdated();
}

}  // namespace gpusim
