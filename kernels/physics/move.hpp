#pragma once

#include "kernels/physics/push.hpp"
#include "layouts/any_view.hpp"

namespace gpusim {

/// Where particles move: in a periodic box, or in open space.
struct Space {
  MeshGeometry mesh;
  bool is_periodic;

  /// Makes the drifts of `update` for the particle in a slot, which has that velocity.
  GPUSIM_HD void move(const AnyView& particles, std::int64_t slot, const Vec3& velocity,
                      const KickDrift& update) const {
    particles.move(slot, particles.position(slot),
                   [&](const auto& from) { return update.moved(from, velocity, *this); });
  }

  template <class Position>
  friend GPUSIM_HD Position drifted(const Position& position, const Vec3& velocity, float drift,
                                    const Space& space) {
    return space.is_periodic ? drifted(position, velocity, drift, space.mesh)
                             : drifted(position, velocity, drift);
  }
};

}  // namespace gpusim
