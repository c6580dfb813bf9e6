#pragma once

#include <memory>

#include "kernels/backend/buffer.hpp"
#include "kernels/mesh/poisson_solver.hpp"

namespace gpusim {

/// For a kernel that converts the planes without carries itself, and adds to their totals.
struct CellConversion {
  MeshTotal* totals = nullptr;  ///< Null if all are floats already.
  float mean = 0;
};

/// Sums each plane's fixed-point masses as a GPU makes floats of them, for the host.
class PlaneTotals {
 public:
  PlaneTotals(Device& device, int planes);

  /// Before any conversion, unless carries are to be ignored.
  void count_carries(const CarryTable& carries) const;

  /// Enqueues the conversion of some planes into masses over the `mean`.
  void convert(const DensityField& field, int first_plane, int planes, float mean,
               bool only_with_carries = false) const;

  /// Enqueues both, for the planes that have carries or lie in a cudaArray. Returns what is left.
  [[nodiscard]] CellConversion begin_conversion(const DensityField& field, float mean,
                                                bool with_carries) const;

  /// Call the first once all planes are enqueued. The second then waits for them alone.
  void hand_over();
  MeshTotal take();

 private:
  Device* device_;
  Buffer<MeshTotal> totals_;
  Buffer<MeshTotal> host_totals_;
  std::unique_ptr<Event> known_;
};

}  // namespace gpusim
