#pragma once

#include <filesystem>
#include <vector>

namespace gpusim {

/// A linear matter power spectrum at z = 0.
struct SpectrumTable {
  std::vector<double> k;      ///< h/Mpc; positive and strictly ascending, two rows or more.
  std::vector<double> power;  ///< (Mpc/h)^3; positive.
};

/// Reads a table as CAMB, CLASS or a spreadsheet writes it. Throws InputError.
SpectrumTable read_spectrum_table(const std::filesystem::path& file);

}  // namespace gpusim
