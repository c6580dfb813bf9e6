#include "io/output/halo_file.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "io/hdf5/file.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/snapshot_format.hpp"
#include "io/output/universe_record.hpp"
#include "io/version.hpp"

namespace gpusim {
namespace {

constexpr Scaling kGroupVelocity{.a = -1, .velocity = 1};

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
  header.write_scalar("LinkingLength", halos.linking_length);
  header.write_scalar("MinMembers", halos.min_members);
  header.write_scalar("NumFiles", 1);
  header.write_scalar("Ngroups_ThisFile", count);
  header.write_scalar("Ngroups_Total", count);
  header.write_scalar("Nids_ThisFile", members);
  header.write_scalar("Nids_Total", members);
  // yt needs these counts and the group /Subhalo, even where no subhalos were sought.
  for (const char* name :
       {"Nsubhalos_ThisFile", "Nsubhalos_Total", "Nsubgroups_ThisFile", "Nsubgroups_Total"})
    header.write_scalar(name, std::uint64_t{halos.subhalos ? halos.subhalos->size() : 0});
  write_record(header, universe);
}

template <class NextIds>
void write_ids(const hdf5::Group& root, const char* name, const char* offsets_name,
               const std::vector<std::int64_t>& lengths, const NextIds& next_ids) {
  std::vector<std::int64_t> offsets(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), std::int64_t{0});
  root.write_dataset(offsets_name, offsets);
  const hsize_t members = offsets.empty() ? 0 : offsets.back() + lengths.back();
  hdf5::Dataset dataset = root.create_dataset<std::uint64_t>(name, {members});
  hsize_t first = 0;
  while (const auto ids = next_ids()) {
    if (!ids->empty()) dataset.write_rows(first, ids->size(), ids->data());
    first += ids->size();
  }
  dataset.close();
}

void write_groups(const hdf5::Group& root, const HaloCatalogue& halos, const Universe& universe) {
  root.create_group("Group").close();
  root.create_group("Subhalo").close();
  for (const HaloColumn& column : columns_of(halos)) {
    std::visit([&](const auto& values) { root.write_dataset(column.name, values, column.width); },
               column.values);
    if (std::holds_alternative<std::vector<double>>(column.values))
      write_scaling(root.open_dataset(column.name), column.scaling, universe);
  }
  if (!halos.next_member_ids) return;
  root.create_group("IDs").close();
  write_ids(root, "IDs/ID", "Group/GroupOffset", halos.lengths, halos.next_member_ids);
  if (!halos.subhalos) return;
  std::vector<std::int64_t> lengths;
  for (const Subhalo& subhalo : *halos.subhalos) lengths.push_back(subhalo.length);
  write_ids(root, "IDs/SubhaloID", "Subhalo/SubhaloOffset", lengths, halos.next_bound_ids);
}

/// One member of each item: a number, or an array of them.
template <class Item, class Read>
HaloColumn column_of(std::string name, const std::vector<Item>& items, Read read,
                     Scaling scaling = {}) {
  using Field = std::remove_cvref_t<std::invoke_result_t<Read, const Item&>>;
  if constexpr (std::is_arithmetic_v<Field>) {
    std::vector<Field> values(items.size());
    std::ranges::transform(items, values.begin(), read);
    return {std::move(name), std::move(values), 1, scaling};
  } else {
    std::vector<double> values;
    for (const Item& item : items)
      std::ranges::copy(std::invoke(read, item), std::back_inserter(values));
    return {std::move(name), std::move(values), std::tuple_size_v<Field>, scaling};
  }
}

void add_subhalo_columns(const std::vector<Subhalo>& subhalos, std::size_t halos,
                         std::vector<HaloColumn>& columns) {
  std::vector<std::int64_t> counts(halos), firsts(halos, -1), ranks;
  for (const Subhalo& subhalo : subhalos) {
    if (counts[subhalo.halo] == 0) firsts[subhalo.halo] = std::ssize(ranks);
    ranks.push_back(counts[subhalo.halo]++);
  }
  columns.insert(
      columns.end(),
      {{"Group/GroupNsubs", counts},
       {"Group/GroupFirstSub", firsts},
       {"Subhalo/SubhaloRankInGr", ranks},
       column_of("Subhalo/SubhaloGroupNr", subhalos, &Subhalo::halo),
       column_of("Subhalo/SubhaloLen", subhalos, &Subhalo::length),
       column_of("Subhalo/SubhaloIDMostbound", subhalos, &Subhalo::most_bound_id),
       column_of("Subhalo/SubhaloMass", subhalos, &Subhalo::mass, kMassScaling),
       column_of("Subhalo/SubhaloPos", subhalos, &Subhalo::position, kComovingLength),
       column_of("Subhalo/SubhaloVel", subhalos, &Subhalo::velocity, kPeculiarVelocity),
       column_of("Subhalo/SubhaloVmax", subhalos, &Subhalo::vmax, kPeculiarVelocity),
       column_of("Subhalo/SubhaloVmaxRad", subhalos, &Subhalo::vmax_radius, kPhysicalLength),
       column_of("Subhalo/SubhaloHalfmassRad", subhalos, &Subhalo::half_mass_radius,
                 kPhysicalLength)});
}

}  // namespace

std::vector<HaloColumn> columns_of(const HaloCatalogue& halos) {
  std::vector<HaloColumn> columns{{"Group/GroupLen", halos.lengths},
                                  {"Group/GroupMass", halos.masses, 1, kMassScaling},
                                  {"Group/GroupPos", halos.positions, 3, kComovingLength},
                                  {"Group/GroupVel", halos.velocities, 3, kGroupVelocity}};
  if (halos.spheres) {
    columns.push_back(
        column_of("Group/GroupPosMinPot", *halos.spheres, &HaloSpheres::centre, kComovingLength));
    for (std::size_t i = 0; i < kSphereNames.size(); ++i) {
      const std::string name = kSphereNames[i];
      columns.push_back(column_of(
          "Group/Group_M_" + name, *halos.spheres,
          [&](const HaloSpheres& each) { return each.masses[i]; }, kMassScaling));
      columns.push_back(column_of(
          "Group/Group_R_" + name, *halos.spheres,
          [&](const HaloSpheres& each) { return each.radii[i]; }, kComovingLength));
    }
  }
  if (halos.subhalos) add_subhalo_columns(*halos.subhalos, halos.lengths.size(), columns);
  columns.insert(columns.end(), halos.properties.begin(), halos.properties.end());
  return columns;
}

void write_halos(const std::filesystem::path& file, const HaloCatalogue& halos,
                 const Universe& universe) {
  const PartialFile partial(file);
  hdf5::File root = hdf5::File::create(partial.path());
  write_header(root.create_group("Header"), halos, universe);
  write_gadget_parameters(root.create_group("Parameters"), universe, halos.time, universe.box_size);
  write_groups(root, halos, universe);
  root.close();
  partial.commit();
}

}  // namespace gpusim
