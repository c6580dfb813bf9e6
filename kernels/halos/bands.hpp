#pragma once

#include <cstdint>
#include <vector>

#include "kernels/halos/link_cells.hpp"
#include "kernels/halos/link_filter.hpp"
#include "kernels/particles/particle_store.hpp"

namespace gpusim {

/// Thin layers of a periodic box, across x. Each is some whole planes of cells, and the last also
/// takes those that are left over. The default is one band.
struct Bands {
  static constexpr int kMost = 4096;

  double cells_per_length = 0;
  int planes = 1;  ///< In a band.
  int count = 1;

  [[nodiscard]] GPUSIM_HD int of(float x) const {
    const int band = static_cast<int>(x * cells_per_length) / planes;
    return band < count ? band : count - 1;
  }
};

/// Friends are in the same band or in adjacent ones.
Bands linking_bands(const LinkGrid& grid);

/// Counts and lists the particles of a slab: a run of bands, which may begin before the first and
/// end after the last.
class BandIndex {
 public:
  /// Of those particles that `filter` takes.
  BandIndex(Device& device, const ParticleStore& particles, const Bands& bands,
            const LinkFilter& filter = {}, MassSource masses = {});

  [[nodiscard]] const Bands& bands() const { return bands_; }
  [[nodiscard]] const SlotLinks& links() const { return links_; }
  [[nodiscard]] std::int64_t count(const Interval& slab) const;

  /// Slabs that fill the box. Each, with the `further` bands after it, has up to `most` particles,
  /// unless it is only one band thick.
  [[nodiscard]] std::vector<Interval> cut(std::int64_t most, int further = 0) const;

  /// In no order.
  void list(const Interval& slab, std::uint32_t* slots) const;

 private:
  Device* device_;
  const ParticleStore* particles_;
  Bands bands_;
  SlotLinks links_;
  std::vector<std::int64_t> before_;  ///< The particles before each band, and then all of them.
};

}  // namespace gpusim
