#include "io/output/halo_file.hpp"

#include <numeric>

#include "io/hdf5/file.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/snapshot_format.hpp"
#include "io/version.hpp"

namespace gpusim {
namespace {

template <class T>
void write_column(const hdf5::Group& group, const char* name, const std::vector<T>& values,
                  hsize_t width = 1) {
  const hsize_t rows = values.size() / width;
  hdf5::Dataset dataset =
      group.create_dataset<T>(name, width == 1 ? hdf5::Shape{rows} : hdf5::Shape{rows, width});
  if (rows > 0) dataset.write_rows(0, rows, values.data());
  dataset.close();
}

void write_header(const hdf5::Group& header, const HaloCatalogue& halos, const Universe& universe) {
  constexpr int format_version = 1;
  const std::uint64_t count = halos.lengths.size();
  const std::uint64_t members =
      std::accumulate(halos.lengths.begin(), halos.lengths.end(), std::int64_t{0});
  header.write_scalar("FormatVersion", format_version);
  header.write_text("Version", version());
  header.write_text("Commit", commit());
  header.write_scalar("Time", halos.time);
  header.write_scalar("Redshift", universe.cosmology ? 1 / halos.time - 1 : 0.0);
  header.write_scalar("BoxSize", universe.box_size);
  header.write_scalar("LinkingLength", halos.linking_length);
  header.write_scalar("MinMembers", halos.min_members);
  header.write_scalar("NumFiles", 1);
  header.write_scalar("Ngroups_ThisFile", count);
  header.write_scalar("Ngroups_Total", count);
  header.write_scalar("Nids_ThisFile", members);
  header.write_scalar("Nids_Total", members);
  if (universe.units) write_units(header, *universe.units);
}

void write_groups(const hdf5::Group& root, const HaloCatalogue& halos) {
  const hdf5::Group group = root.create_group("Group");
  write_column(group, "GroupLen", halos.lengths);
  write_column(group, "GroupMass", halos.masses);
  write_column(group, "GroupPos", halos.positions, 3);
  write_column(group, "GroupVel", halos.velocities, 3);
  if (!halos.next_member_ids) return;
  std::vector<std::int64_t> offsets(halos.lengths.size());
  std::exclusive_scan(halos.lengths.begin(), halos.lengths.end(), offsets.begin(), std::int64_t{0});
  write_column(group, "GroupOffset", offsets);
  const hsize_t members = offsets.empty() ? 0 : offsets.back() + halos.lengths.back();
  hdf5::Dataset dataset = root.create_group("IDs").create_dataset<std::uint64_t>("ID", {members});
  hsize_t first = 0;
  while (const auto ids = halos.next_member_ids()) {
    if (!ids->empty()) dataset.write_rows(first, ids->size(), ids->data());
    first += ids->size();
  }
  dataset.close();
}

}  // namespace

std::uint64_t write_halos(const std::filesystem::path& file, const HaloCatalogue& halos,
                          const Universe& universe) {
  const PartialFile partial(file);
  hdf5::File root = hdf5::File::create(partial.path());
  write_header(root.create_group("Header"), halos, universe);
  write_groups(root, halos);
  root.close();
  partial.commit();
  return std::filesystem::file_size(file);
}

}  // namespace gpusim
