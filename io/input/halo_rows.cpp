#include "io/input/halo_rows.hpp"

#include "io/hdf5/file.hpp"
#include "io/input/fault.hpp"

namespace gpusim {

HaloRows read_halo_rows(const std::filesystem::path& file, const Interval& wanted) try {
  const hdf5::File root = hdf5::File::open(file);
  const hdf5::Group header = root.open_group("Header"), group = root.open_group("Group");
  HaloRows halos{static_cast<std::int64_t>(header.number("Ngroups_Total").value_or(0)),
                 header.number("Time").value_or(0)};
  if (wanted.first >= halos.total) return halos;
  const Interval rows = wanted.within({0, halos.total});
  const auto read = [&](const char* name, hsize_t width) {
    const hdf5::Dataset dataset = group.open_dataset(name);
    std::vector<double> values(rows.count * width);
    hdf5::Shape start{static_cast<hsize_t>(rows.first)}, extent{static_cast<hsize_t>(rows.count)};
    if (width > 1) start.push_back(0), extent.push_back(width);
    dataset.read_block(start, extent, hdf5::native_type<double>(), values.data());
    return values;
  };
  const bool has_spheres = group.kind_of("Group_R_Crit200") == hdf5::LinkKind::dataset;
  const std::vector<double> centres = read(has_spheres ? "GroupPosMinPot" : "GroupPos", 3);
  const std::vector<double> masses = read("GroupMass", 1), zeros(rows.count);
  const std::vector<double> m200c = has_spheres ? read("Group_M_Crit200", 1) : zeros;
  const std::vector<double> r200c = has_spheres ? read("Group_R_Crit200", 1) : zeros;
  for (std::int64_t i = 0; i < rows.count; ++i) {
    halos.rows.push_back(
        {{centres[3 * i], centres[3 * i + 1], centres[3 * i + 2]}, masses[i], m200c[i], r200c[i]});
  }
  return halos;
} catch (const hdf5::Error& fault) {
  refuse("{}", fault.what());
}

}  // namespace gpusim
