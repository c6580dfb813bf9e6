#pragma once

#include <memory>
#include <span>

#include "io/report/analysis_results.hpp"
#include "kernels/backend/scratch.hpp"
#include "kernels/halos/halo_finder.hpp"
#include "sim/halos/halo_spec.hpp"

namespace gpusim {

/// Finds halos, and gives them in the run's units.
class Halos {
 public:
  /// `system` must outlive it. `scratch` holds scratch_bytes(), and others may use it between
  /// searches.
  Halos(const ParticleSystem& system, const HaloSpec& spec, Device& device, Scratch scratch);

  /// All that it takes on one rank, unless a single group is too large for that. Among several
  /// ranks it is zero, and the search allocates for itself.
  static std::uint64_t scratch_bytes(const ParticleSystem& system, const HaloSpec& spec);

  /// For the members of the groups where it works in slabs, while half of the particles are in one.
  static std::uint64_t host_bytes(const ParticleSystem& system, const HaloSpec& spec);

  /// Collective. The first rank gets them all.
  HaloCatalogue find(double time, const ReadoutSource& source);

  /// What that must read and write: the phase space, four passes of a sort, the positions in its
  /// order, and the links.
  static std::uint64_t least_bytes(std::int64_t count) {
    return count * (4 * sizeof(Vec3) + (4 * 4 + 3) * sizeof(Row));
  }

 private:
  HaloCatalogue link(double time, const ReadoutSource& source);
  [[nodiscard]] HaloCatalogue catalogue(double time, const FoundHalos& found,
                                        std::span<const std::uint64_t> member_global_indices) const;

  const ParticleSystem& system_;
  HaloSpec spec_;
  GroupSpec group_spec_;
  std::unique_ptr<Device> arena_;  ///< Over the scratch, on one rank.
  Device& device_;                 ///< That, or else the rank's own.
};

HaloResult summarise_halos(const HaloCatalogue& halos);

}  // namespace gpusim
