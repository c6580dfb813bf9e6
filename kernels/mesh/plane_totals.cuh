#pragma once

#include <memory>

#include "kernels/backend/buffer.hpp"
#include "kernels/mesh/poisson_solver.hpp"

namespace gpusim {

/// Sums each plane's fixed-point masses as a GPU makes floats of them, for the host.
class PlaneTotals {
 public:
  PlaneTotals(Device& device, int planes);

  /// For a kernel that converts planes itself, and adds to their totals.
  [[nodiscard]] MeshTotal* data() const { return totals_.data(); }

  /// Enqueues the conversion of some planes into masses over the `mean`.
  void convert(const DensityField& field, int first_plane, int planes, float mean) const;

  /// Call the first once all planes are enqueued. The second then waits for them alone.
  void hand_over();
  MeshTotal take();

 private:
  Buffer<MeshTotal> totals_;
  Buffer<MeshTotal> host_totals_;
  std::unique_ptr<Event> known_;
};

}  // namespace gpusim
