#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "io/hdf5/group.hpp"
#include "io/output/scaling.hpp"
#include "io/output/snapshot_writer.hpp"

namespace gpusim {

/// A dataset, and the part of a field that it holds.
struct SnapshotColumn {
  hdf5::Dataset dataset;
  std::int64_t first_row = 0;  ///< Among all of the file's particles.
  std::int64_t rows = 0;
  std::optional<int> axis{};  ///< Set where it holds one component of a vector.
  double factor = 1;          ///< The format's own convention: stored value over the field's.
};

/// A format is the empty datasets that it makes. The writer fills them.
struct SnapshotColumns {
  std::map<VectorField, std::vector<SnapshotColumn>> vectors;
  std::vector<SnapshotColumn> potentials;
  std::vector<SnapshotColumn> masses;
  std::vector<SnapshotColumn> ids;
  std::vector<SnapshotColumn> types;
  /// If it is set, it is called once all the columns are written.
  std::function<void(SnapshotColumns&)> finish{};
  std::vector<SnapshotColumn> bound{};  ///< Of bytes.
};

/// The HDF5 types of the values in the file, and how they are stored.
struct SnapshotTypes {
  hid_t real;
  hid_t id;
  hdf5::Storage storage;
};

SnapshotColumns create_gadget_format(const hdf5::Group& root, const SnapshotInfo& info,
                                     const ParticleLabels& labels, SnapshotTypes types);

SnapshotColumns create_arrays_format(const hdf5::Group& root, const SnapshotInfo& info,
                                     const ParticleLabels& labels, SnapshotTypes types);

/// `root` must outlive the columns.
SnapshotColumns create_swift_format(const hdf5::Group& root, const SnapshotInfo& info,
                                    const ParticleLabels& labels, SnapshotTypes types);

/// Readers insist on units. Where only G is known, these are km/s, kpc or the length that H0
/// implies, and the mass that G then implies.
CgsUnits units_for_readers(const Universe& universe);

/// The header's arrays with an entry for each type, of which there are at least `usual_type_count`.
void write_counts(const hdf5::Group& header, const std::vector<TypeRange>& here,
                  const std::vector<TypeTotal>& totals, int usual_type_count);

/// The group /gpusim, which every format has and which gpusim's own reader trusts first.
void write_provenance(const hdf5::Group& root, const SnapshotInfo& info, std::int64_t count);

/// Readers take BoxSize for the cube [0, BoxSize), which the mesh of an isolated run is not.
inline double stated_box_size(const SnapshotInfo& info) {
  return info.universe.isolated && info.mesh > 0 ? 0 : info.universe.box_size;
}

/// The box, the cosmology and units_for_readers(), as attributes under GADGET-4's names.
void write_gadget_parameters(const hdf5::Group& group, const Universe& universe, double time,
                             double box_size);

/// A dataset's unit, likewise.
void write_scaling(const hdf5::Dataset& dataset, Scaling scaling, const Universe& universe);

}  // namespace gpusim
