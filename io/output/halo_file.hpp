#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "io/universe.hpp"

namespace gpusim {

/// Halos in the run's units, longest first.
struct HaloCatalogue {
  double time = 0;
  double linking_length = 0;  ///< Comoving.
  int min_members = 0;
  std::vector<std::int64_t> lengths;
  std::vector<double> masses;
  std::vector<double> positions;   ///< x, y and z of each centre of mass.
  std::vector<double> velocities;  ///< a times the peculiar velocity, as GADGET-4 has it.
  /// If it is set, it gives the members' ids, halo after halo, in pieces and then nothing.
  std::function<std::optional<std::vector<std::uint64_t>>()> next_member_ids;
};

/// Writes HDF5, and returns its size.
std::uint64_t write_halos(const std::filesystem::path& file, const HaloCatalogue& halos,
                          const Universe& universe);

}  // namespace gpusim
