#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

#include "io/output/file_series.hpp"
#include "io/universe.hpp"

namespace gpusim {

inline constexpr FileSeries kOrbitFile{"orbits", ".hdf5", 0};

struct OrbitRecords {
  std::span<const std::uint64_t> ids;
  bool is_single = false;
  std::uint64_t kept = 0;  ///< So many times of the file that is there come first.
  std::uint64_t added = 0;

  /// Fills in one of those that are added: its time, all positions, and then all velocities.
  std::function<void(std::uint64_t index, std::span<double> record)> read;
};

void write_orbit_file(const std::filesystem::path& file, const OrbitRecords& records,
                      const Universe& universe);

/// Throws InputError unless the file has so many times to keep.
void require_orbit_file(const std::filesystem::path& file, std::uint64_t times);

}  // namespace gpusim
