#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/config/config.hpp"
#include "io/log.hpp"
#include "io/universe.hpp"
#include "layouts/interval.hpp"
#include "layouts/particle_labels.hpp"

namespace gpusim {

enum class VectorField {
  position,     ///< Comoving, from the universe's origin.
  velocity,     ///< Peculiar: a dx/dt, from the universe's bulk velocity.
  acceleration  ///< Physical, without Hubble drag: the comoving pair sum over a^2.
};

struct TypeTotal {
  int type = 1;
  std::int64_t count = 0;
  double common_mass = 0;  ///< Zero where the masses differ.
};

std::vector<TypeTotal> total_by_type(const ParticleLabels& labels);

/// A snapshot of several files, as one of them sees it.
struct SnapshotSet {
  int files = 1;
  bool is_double = false;
  bool has_wide_ids = false;
  Interval planes;               ///< This file's, of the density field.
  std::vector<TypeTotal> types;  ///< Over all the files.
};

/// The most by which a small snapshot may change a component, in the universe's units.
struct SnapshotErrors {
  double position = 0;
  double velocity = 0;
};

struct SnapshotInfo {
  Universe universe;
  double time = 0;      ///< The scale factor in a comoving run.
  OutputConfig output;  ///< Its format, precision and fields apply.
  bool input_is_double = false;
  int mesh = 0;             ///< Cells along a side of the density field; 0 without a mesh.
  std::string config_toml;  ///< Recorded in the file.
  std::optional<SnapshotSet> set{};
  double age = 0;            ///< Of the universe at `time`, times H0. SWIFT's format records it.
  bool is_extended = false;  ///< The run's positions.
  bool is_initial_conditions = false;  ///< The run takes no steps: it generates or converts.
  SnapshotErrors errors{};

  [[nodiscard]] bool is_small() const { return output.precision == Precision::small; }
  [[nodiscard]] Interval planes() const { return set ? set->planes : Interval{0, mesh}; }
};

/// Whether a file of these particles alone needs real numbers, or ids, of 64 bits.
bool snapshot_is_double(const SnapshotInfo& info, const ParticleLabels& labels);
bool needs_wide_ids(const ParticleLabels& labels);

/// Streams one snapshot to a temporary name. The file appears under its own name on commit();
/// without that, nothing is left behind.
class SnapshotWriter {
 public:
  virtual ~SnapshotWriter() = default;

  /// Writes x, y, z triples for the file's particles from `first` on. A value times `unit` is the
  /// field in the universe's units.
  virtual void write_vectors(VectorField field, std::int64_t first, std::span<const float> triples,
                             double unit) = 0;

  /// Likewise for values that are each the sum of two floats.
  virtual void write_extended(VectorField field, std::int64_t first, std::span<const float> rounded,
                              std::span<const float> remainders, double unit) = 0;

  /// Likewise one value a particle: the comoving potential, without the particle's own term.
  virtual void write_potential(std::int64_t first, std::span<const float> values, double unit) = 0;

  /// Under output.bound: 1 for each of the file's particles that is bound, and else 0.
  virtual void write_bound(std::span<const std::uint8_t> flags) = 0;

  /// Writes whole planes of constant x, z fastest, counted from the file's first. A value times
  /// `unit` is the comoving density.
  virtual void write_density(int first_plane, std::span<const float> cells, double unit) = 0;

  /// Completes the file and returns its size in bytes.
  virtual std::uint64_t commit() = 0;
};

/// Says so if snapshots will be double although output.precision or the input is single, because
/// single would overflow or blur their values. Call it before any output is touched.
void report_precision(const SnapshotInfo& info, const ParticleLabels& labels, const Log& log);

/// `labels` are those of the particles that the file will hold, and must outlive the writer.
std::unique_ptr<SnapshotWriter> open_snapshot(const std::filesystem::path& file,
                                              const SnapshotInfo& info,
                                              const ParticleLabels& labels);

}  // namespace gpusim
