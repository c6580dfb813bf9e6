#pragma once

#include <filesystem>

#include "io/checkpoint/entries_fwd.hpp"
#include "io/output/output_folder.hpp"

// The snapshot from which a finished run is continued. `end_state` has the entries of report.state.

namespace gpusim {

/// Empty unless it is there, and has every particle.
std::filesystem::path last_snapshot(const OutputFolder& folder, const Entries& end_state);

/// Adds a checksum of its positions and velocities, by which it is known again.
void vouch_for_last_snapshot(const OutputFolder& folder, Entries& end_state);

/// Whether `file` has the particles that the run ended with.
bool is_last_snapshot(const std::filesystem::path& file, const Entries& end_state);

}  // namespace gpusim
