#pragma once

#include <cstdint>

#include "kernels/backend/buffer.hpp"
#include "kernels/backend/scan.hpp"
#include "kernels/physics/mesh_geometry.hpp"
#include "layouts/any_view.hpp"

namespace gpusim {

/// The slots of particles in no order, listed tile by tile. Going by it, a stage pays for a random
/// access to each particle, in place of one to each row of its cloud.
class TileList {
 public:
  TileList(Device& device, const MeshGeometry& mesh, std::int64_t capacity);

  void make(const AnyView& particles, std::int64_t count);
  [[nodiscard]] const std::uint32_t* slots() const { return slots_.data(); }

 private:
  Device* device_;
  MeshGeometry mesh_;
  Buffer<std::uint32_t> starts_;
  Scan scan_;
  Buffer<std::uint32_t> slots_;
};

}  // namespace gpusim
