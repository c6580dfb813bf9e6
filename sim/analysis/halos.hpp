#pragma once

#include <optional>
#include <span>

#include "io/output/halo_file.hpp"
#include "io/report/analysis_results.hpp"
#include "kernels/halos/halo_finder.hpp"
#include "sim/setup/subject.hpp"

namespace gpusim {

/// Finds halos, and gives them in the run's units.
class Halos {
 public:
  Halos(const Subject& subject, Device& device, Scratch scratch);

  /// Throws InputError if the finder cannot take this run.
  static void check(const Setup& setup);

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
                                        std::span<const std::uint64_t> member_origins) const;

  Subject subject_;
  HaloFinder::Spec spec_;
  std::optional<HaloFinder> finder_;  ///< On one rank.
};

HaloResult summarise_halos(const HaloCatalogue& halos);

}  // namespace gpusim
