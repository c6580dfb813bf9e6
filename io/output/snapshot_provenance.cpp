#include "io/config/value_names.hpp"
#include "io/output/snapshot_format.hpp"
#include "io/output/universe_record.hpp"
#include "io/version.hpp"

namespace gpusim {

void write_provenance(const hdf5::Group& root, const SnapshotInfo& info, std::int64_t count) {
  constexpr int format_version = 1;
  const Universe& universe = info.universe;
  const hdf5::Group group = root.create_group("gpusim");
  group.write_scalar("FormatVersion", format_version);
  group.write_text("Format", config::format_names.at(static_cast<int>(info.output.format)));
  group.write_text("Version", version());
  group.write_text("Commit", commit());
  group.write_text("Config", info.config_toml);
  if (info.set) {
    std::int64_t total = 0;
    for (const TypeTotal& type : info.set->types) total += type.count;
    group.write_scalar("NumFiles", info.set->files);
    group.write_scalar("NumPart_ThisFile", count);
    group.write_scalar("NumPart_Total", total);
  }
  write_record(group, universe);
  if (universe.isolated) group.write_scalar("BoxSize", stated_box_size(info));
  if (universe.isolated && info.mesh > 0) {
    group.write_scalar("MeshSize", universe.box_size);
    group.write_array("MeshCentre", std::vector(universe.origin.begin(), universe.origin.end()));
  }
  group.write_scalar("Time", info.time);
}

}  // namespace gpusim
