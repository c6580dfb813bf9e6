#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "io/output/snapshot_writer.hpp"
#include "kernels/particles/readout.hpp"
#include "sim/plan/plan.hpp"
#include "sim/system/io_ranks.hpp"

namespace gpusim {

/// Streams the particles from the device into snapshot files, in the input's order. Each of several
/// ranks writes its I/O rows into one file of a set, and all its calls are collective.
class Snapshots {
 public:
  /// Chooses the subsample and allocates the staging buffers. `plan` must outlive it.
  Snapshots(const Plan& plan, std::string config_text, Device& device, const Log& log);

  /// Returns the size of this rank's file. `find_density` is called last, and only if that field is
  /// wanted. `is_bound` is on the device, by row.
  std::uint64_t write(const std::filesystem::path& file, double time, const ReadoutSource& source,
                      const std::function<DensityField()>& find_density,
                      const std::uint8_t* is_bound = nullptr);

  /// For people: the file, or its set.
  [[nodiscard]] std::string name_of(const std::filesystem::path& file) const;

 private:
  [[nodiscard]] const ParticleLabels& labels() const {
    return own_labels_ ? *own_labels_ : *plan_->labels;
  }
  /// Of the file's particles, from wherever they are.
  std::vector<float> collect(const ReadoutSource& source, int width, const RowReader& read) const;
  /// Calls write(first, values) for pieces that cover the file's particles.
  void stream(const ReadoutSource& source, int width, const RowReader& read,
              const std::function<void(std::int64_t, std::span<const float>)>& write);
  void write_extended(SnapshotWriter& writer, const ReadoutSource& source, VectorField field,
                      double unit);
  void write_bound(SnapshotWriter& writer, const std::uint8_t* is_bound) const;
  void write_density(SnapshotWriter& writer, const DensityField& field) const;

  const Plan* plan_;
  Device* device_;
  SnapshotInfo info_;
  /// Unless the file has all the particles. A subsample's masses keep the total.
  std::optional<ParticleLabels> own_labels_;
  std::vector<std::int64_t> chosen_;  ///< A subsample, among the I/O rows of one of several ranks.
  Buffer<std::int64_t> rows_;         ///< A subsample, on one rank.
  std::int64_t piece_rows_ = 0;
  Buffer<float> pieces_;  ///< Two pieces of triples: one is read out while the other is written.
  Buffer<std::uint64_t> plane_;
};

}  // namespace gpusim
