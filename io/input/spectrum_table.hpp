#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace gpusim {

/// A linear matter power spectrum.
struct SpectrumTable {
  std::vector<double> k;      ///< h/Mpc; positive and strictly ascending, two rows or more.
  std::vector<double> power;  ///< (Mpc/h)^3; not negative.
};

/// The redshift that the lines above a table name, or else the name of its file.
struct StatedRedshift {
  double value = 0;
  bool is_certain = false;  ///< It is in CLASS's own words, and not in some other comment.
};

struct SpectrumFile {
  SpectrumTable table;
  std::optional<StatedRedshift> redshift;
  bool k_lacks_h = false;      ///< By its title, the column is in 1/Mpc.
  bool power_lacks_h = false;  ///< Likewise, in Mpc^3.
};

/// Reads a table as CAMB, CLASS or a spreadsheet writes it. Throws InputError.
SpectrumFile read_spectrum_file(const std::filesystem::path& file);

}  // namespace gpusim
