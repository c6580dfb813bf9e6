#include "io/output/orbit_file.hpp"

#include "io/error.hpp"
#include "io/output/product_file.hpp"

namespace gpusim {

void write_orbit_file(const std::filesystem::path& file, const OrbitRecords& records,
                      const Universe& universe) {
  constexpr int kFormatVersion = 1;
  static constexpr std::array kNames{"Time", "Position", "Velocity"};
  write_product_file(
      file, kFormatVersion, universe, [&](const hdf5::Group& root, const hdf5::Group& /*header*/) {
        root.write_dataset("ParticleIDs", std::vector(records.ids.begin(), records.ids.end()));

        const hsize_t times = records.kept + records.added, count = records.ids.size();
        const hid_t real =
            records.is_single ? hdf5::native_type<float>() : hdf5::native_type<double>();
        std::array datasets{root.create_dataset<double>(kNames[0], {times}),
                            root.create_dataset(kNames[1], real, {times, count, 3}),
                            root.create_dataset(kNames[2], real, {times, count, 3})};
        std::vector<double> record(1 + 6 * count);
        const std::array parts{record.data(), &record[1], &record[1 + 3 * count]};
        for (std::size_t part = 0; part < parts.size() && records.kept > 0; ++part) {
          const hdf5::Dataset earlier = hdf5::File::open(file).open_dataset(kNames[part]);
          for (hsize_t row = 0; row < records.kept; ++row) {
            earlier.read_rows(row, 1, parts[part]);
            datasets[part].write_rows(row, 1, parts[part]);
          }
        }
        for (hsize_t row = 0; row < records.added; ++row) {
          records.read(row, record);
          for (std::size_t part = 0; part < parts.size(); ++part)
            datasets[part].write_rows(records.kept + row, 1, parts[part]);
        }
        for (hdf5::Dataset& dataset : datasets) dataset.close();
      });
}

void require_orbit_file(const std::filesystem::path& file, std::uint64_t times) {
  const auto has_them = [&] {
    try {
      return hdf5::File::open(file).open_dataset("Velocity").shape().at(0) >= times;
    } catch (const std::exception&) {
      return false;
    }
  };
  if (times == 0 || has_them()) return;
  throw InputError(file.string() +
                   " was removed or cut short, and the run goes on in it: put it back, or start "
                   "again with --overwrite");
}

}  // namespace gpusim
