#pragma once

#include "kernels/particles/workspace.hpp"

namespace gpusim {

/// The times between which a drift takes the particles.
struct DriftSpan {
  /// A step in the growth factor finds its force half way, in that factor, between two times.
  struct Instant {
    double before, after;

    Instant(double time) : before(time), after(time) {}
    Instant(double start, double end) : before(start), after(end) {}
  };

  Instant from, to;
};

/// Sees drifts before they are made. Among several ranks, every call is made on all.
class DriftWatcher {
 public:
  /// Watching costs the drift a pass of its own.
  [[nodiscard]] virtual bool watches(const DriftSpan& /*span*/) const { return false; }

  /// The particles are about to make the drifts of `update`, at the velocities that they have.
  virtual void watch(Workspace& /*work*/, const KickDrift& /*update*/, const DriftSpan& /*span*/) {}

 protected:
  ~DriftWatcher() = default;
};

}  // namespace gpusim
