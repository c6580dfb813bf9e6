#pragma once

#include <filesystem>

#include "io/hdf5/file.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/universe_record.hpp"
#include "io/version.hpp"

namespace gpusim {

/// Writes an HDF5 file whose /Header has its version and the run's record, and renames it into
/// place. write(root, header) adds what is particular to it.
template <class Write>
void write_product_file(const std::filesystem::path& file, int format_version,
                        const Universe& universe, Write write) {
  const PartialFile partial(file);
  hdf5::File root = hdf5::File::create(partial.path());
  {
    const hdf5::Group header = root.create_group("Header");
    header.write_scalar("FormatVersion", format_version);
    header.write_text("Version", version());
    header.write_text("Commit", commit());
    write_record(header, universe);
    write(root, header);
  }
  root.close();
  partial.commit();
}

}  // namespace gpusim
