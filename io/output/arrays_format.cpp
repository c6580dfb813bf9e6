#include <algorithm>

#include "io/output/snapshot_format.hpp"

namespace gpusim {

SnapshotColumns create_arrays_format(const hdf5::Group& root, const SnapshotInfo& info,
                                     const ParticleLabels& labels, SnapshotTypes types) {
  SnapshotColumns columns;
  const auto column = [&](const std::string& name, hid_t type, std::optional<int> axis = {}) {
    return SnapshotColumn{
        root.create_dataset(name, type, {static_cast<hsize_t>(labels.count)}, types.storage), 0,
        labels.count, axis};
  };
  const auto add_vectors = [&](VectorField field, const std::string& prefix) {
    for (int axis = 0; axis < 3; ++axis) {
      columns.vectors[field].push_back(column(prefix + "xyz"[axis], types.real, axis));
    }
  };
  add_vectors(VectorField::position, "");
  add_vectors(VectorField::velocity, "v");
  if (info.output.acceleration) add_vectors(VectorField::acceleration, "a");
  if (info.output.potential) columns.potentials.push_back(column("potential", types.real));
  if (info.output.bound)
    columns.bound.push_back(column("bound", hdf5::native_type<std::uint8_t>()));
  columns.masses.push_back(column("mass", types.real));
  columns.ids.push_back(column("id", types.id));
  if (std::any_of(labels.types.begin(), labels.types.end(),
                  [](const TypeRange& range) { return range.type != TypeRange{}.type; })) {
    columns.types.push_back(column("type", hdf5::native_type<std::int32_t>()));
  }
  return columns;
}

}  // namespace gpusim
