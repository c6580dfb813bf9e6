#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpusim {

/// Files of a run such as snapshot_000.hdf5, and their pieces, such as snapshot_000.7.hdf5.
struct FileSeries {
  std::string_view prefix;
  std::string_view suffix;
  std::size_t digits = 3;  ///< 0 for a single file without a number.
  bool has_pieces = false;
  bool is_spool = false;  ///< A working file that is only appended to: see spool.hpp.

  [[nodiscard]] std::string name(std::int64_t index = 0) const;
  [[nodiscard]] std::optional<std::int64_t> index_of(std::string_view name) const;
};

inline constexpr FileSeries kSnapshotFiles{"snapshot_", ".hdf5", 3, true};
inline constexpr FileSeries kPowerFiles{"power_", ".csv"};
inline constexpr FileSeries kHaloFiles{"halos_", ".hdf5"};
inline constexpr FileSeries kPictureFiles{"density_", ".png"};
inline constexpr FileSeries kFrameFiles{"frame_", ".png", 5};
inline constexpr FileSeries kCheckpointFiles{"checkpoint_", ".bin", 10, true};
inline constexpr FileSeries kDiagnosticsFile{"diagnostics", ".csv", 0};
inline constexpr FileSeries kTimingsFile{"timings", ".csv", 0};
inline constexpr FileSeries kEndStateFile{"report", ".state", 0};

/// Makes one more series known as a run's own, which --overwrite may remove.
void add_file_series(const FileSeries& series);

bool is_of_a_series(std::string_view name);
bool is_spool(std::string_view name);

}  // namespace gpusim
