#include "io/output/tree_file.hpp"

#include <algorithm>
#include <numeric>

#include "io/hdf5/file.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/snapshot_format.hpp"
#include "io/output/universe_record.hpp"
#include "io/version.hpp"

namespace gpusim {

void write_table(const hdf5::Group& group, const HaloTable& table, const Universe& universe) {
  std::vector<hdf5::Dataset> datasets;
  std::vector<hsize_t> written;
  table.read([&](const std::vector<HaloColumn>& piece) {
    written.resize(piece.size());
    for (std::size_t i = 0; i < piece.size(); ++i) {
      const HaloColumn& column = piece[i];
      const auto width = static_cast<hsize_t>(column.width);
      const auto append = [&]<class T>(const std::vector<T>& values) {
        if (i == datasets.size()) {
          datasets.push_back(group.create_dataset<T>(
              column.name, width == 1 ? hdf5::Shape{table.rows} : hdf5::Shape{table.rows, width}));
          if (std::is_floating_point_v<T>) write_scaling(datasets[i], column.scaling, universe);
        }
        const hsize_t rows = values.size() / width;
        if (rows > 0) datasets[i].write_rows(written[i], rows, values.data());
        written[i] += rows;
      };
      std::visit(append, column.values);
    }
  });
  for (hdf5::Dataset& dataset : datasets) dataset.close();
}

namespace {

// SAGE reads the file's bytes as they are, so every number has the width that it expects.
void write_tree_header(const hdf5::Group& header, const MergerTrees& trees) {
  constexpr int kFormatVersion = 1;
  header.write_scalar("FormatVersion", kFormatVersion);
  header.write_text("Version", version());
  header.write_text("Commit", commit());
  header.write_scalar("NumFiles", 1);
  header.write_scalar("LastSnapShotNr", static_cast<int>(trees.times.size()) - 1);
  for (const std::string scope : {"ThisFile", "Total"}) {
    header.write_scalar("Ntrees_" + scope, std::uint64_t{trees.lengths.size()});
    header.write_scalar("Nhalos_" + scope, trees.halos.rows);
  }
}

void write_tree_table(const hdf5::Group& table, const std::vector<std::int32_t>& lengths) {
  std::vector<std::int64_t> starts(lengths.size()), numbers(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), std::int64_t{0});
  std::iota(numbers.begin(), numbers.end(), 0);
  table.write_dataset("Length", lengths);
  table.write_dataset("StartOffset", starts);
  table.write_dataset("TreeID", numbers);
}

}  // namespace

void write_trees(const std::filesystem::path& file, const MergerTrees& trees,
                 const Universe& universe) {
  const PartialFile partial(file);
  hdf5::File root = hdf5::File::create(partial.path());
  {
    const hdf5::Group header = root.create_group("Header"), times = root.create_group("TreeTimes");
    write_tree_header(header, trees);
    write_record(header, universe);
    write_gadget_parameters(root.create_group("Parameters"), universe, trees.times.back(),
                            universe.box_size);
    times.write_dataset("Time", trees.times);
    times.write_dataset("Redshift", trees.redshifts);
    write_tree_table(root.create_group("TreeTable"), trees.lengths);
    write_table(root.create_group("TreeHalos"), trees.halos, universe);
  }
  root.close();
  partial.commit();
}

}  // namespace gpusim
