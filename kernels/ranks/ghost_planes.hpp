#pragma once

#include "kernels/particles/density_field.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/exchange_buffer.hpp"

namespace gpusim {

/// The planes that a rank's particles touch and other ranks own. Both exchanges are collective.
class GhostPlanes {
 public:
  GhostPlanes(Device& device, const Slabs& slabs, const char* stage);

  static std::uint64_t bytes_for(const Slabs& slabs);

  /// Adds the ghosts' mass to their owners' planes.
  void add_to_owners(const DensityField& field);

  /// Copies the owners' planes to their ghosts. `stored` describes `values`.
  void fill_from_owners(float* values, const MeshGeometry& stored);

 private:
  /// Planes, rank after rank, and the cells in those of each rank.
  struct List {
    Counts counts;
    Buffer<int> planes;
  };

  template <class Cell>
  void add_as(const DensityField& field);

  Device* device_;
  List held_;  ///< This rank's ghosts, by owner.
  List lent_;  ///< Its own planes, by the ranks that have ghosts of them.
  ExchangeBuffer exchange_buffer_;
};

}  // namespace gpusim
