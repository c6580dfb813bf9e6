#pragma once

#include <optional>
#include <span>

#include "io/report/analysis_results.hpp"
#include "kernels/halos/halo_finder.hpp"
#include "sim/halos/halo_spec.hpp"

namespace gpusim {

/// Finds halos, and gives them in the run's units.
class Halos {
 public:
  /// `system` must outlive it.
  Halos(const ParticleSystem& system, const HaloSpec& spec, Device& device, Scratch scratch);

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
  HaloFinder::Spec finder_spec_;
  std::optional<HaloFinder> finder_;  ///< On one rank.
};

HaloResult summarise_halos(const HaloCatalogue& halos);

}  // namespace gpusim
