#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "io/checkpoint/checkpoint_file.hpp"
#include "io/checkpoint/entries_fwd.hpp"
#include "kernels/particles/workspace.hpp"
#include "sim/engine/job.hpp"

// Checkpoints as entries and particles. docs/checkpoints.md gives the format.

namespace gpusim {

/// A file that holds the particles of some rows.
struct CheckpointPiece {
  std::shared_ptr<CheckpointReader> file;
  Interval rows;
};

/// A checkpoint that was read, or the state of a finished run.
struct SavedRun {
  std::shared_ptr<const Entries> entries;
  std::filesystem::path path;
  std::vector<CheckpointPiece> pieces{};  ///< Those with this rank's share of the rows,
  std::filesystem::path snapshot{};       ///< or else the snapshot that has the particles.

  [[nodiscard]] std::int64_t step() const;
};

/// Adds the particles and their saved columns by row, raw and unsynchronised. It may use
/// work.spare. Returns the bytes that this rank wrote. It is collective.
std::uint64_t write_saved_run(const std::filesystem::path& file, Entries entries, const Plan& plan,
                              Workspace& work);

/// Without particles, and by one rank. Returns the file's size.
std::uint64_t write_entries(const std::filesystem::path& file, const Entries& entries);

/// Both throw as CheckpointReader does.
SavedRun read_saved_run(const std::filesystem::path& file, const Ranks& ranks);
SavedRun read_entries(const std::filesystem::path& file);

/// In the job's layout. It is collective.
ParticleStore read_particles(const SavedRun& saved, const Job& job);

}  // namespace gpusim
