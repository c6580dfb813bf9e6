#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "io/output/snapshot_writer.hpp"
#include "kernels/ops/readout.hpp"
#include "sim/run/scales.hpp"

namespace gpusim {

/// Streams the particles from the device into snapshot files, in the input's order.
class Snapshots {
 public:
  /// Chooses the subsample and allocates the staging buffers. `setup` must outlive it.
  Snapshots(const Setup& setup, const Scales& scales, Device& device, const Log& log);

  /// Returns the file's size. `find_density` is called last, and only if that field is wanted.
  std::uint64_t write(const std::filesystem::path& file, double time, const ReadoutSource& source,
                      const std::function<DensityField()>& find_density);

 private:
  [[nodiscard]] const ParticleLabels& labels() const {
    return rows_.size() > 0 ? sample_ : setup_->labels;
  }
  void choose_sample();
  void write_vectors(SnapshotWriter& writer, VectorField field, Quantity quantity, double unit,
                     const ReadoutSource& source);
  void write_potentials(SnapshotWriter& writer, const ReadoutSource& source);
  void write_density(SnapshotWriter& writer, const DensityField& field) const;

  const Setup* setup_;
  Scales scales_;
  Device* device_;
  SnapshotInfo info_;
  ParticleLabels sample_;
  Buffer<Row> rows_;  ///< The subsample's; empty where all are written.
  std::int64_t piece_rows_ = 0;
  Buffer<float> pieces_;  ///< Two pieces of triples: one is read out while the other is written.
  Buffer<std::uint64_t> plane_;
};

}  // namespace gpusim
