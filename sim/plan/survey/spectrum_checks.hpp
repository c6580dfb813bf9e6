#pragma once

#include "io/config/config.hpp"
#include "io/input/remarks.hpp"
#include "io/input/spectrum_table.hpp"
#include "sim/cosmology/linear_theory.hpp"

namespace gpusim {

/// The most that cosmology.sigma8 takes.
inline constexpr double kLargestSigma8 = 10;

/// A sigma8 of two digits is this near the true one.
inline constexpr double kSigma8Rounding = 0.01;

/// A lattice's longest and shortest waves, in h/Mpc.
struct LatticeModes {
  double lowest_k, highest_k;
};

/// A table's sigma8: as it was given, and grown to z = 0.
struct TableSigma8 {
  double given, of_particles, of_matter;
};

/// Throws InputError unless the rows give power to those modes.
void check_coverage(const SpectrumTable& table, LatticeModes modes, const std::string& name);

/// Whether `linear.table` can be the P(k) that the config means. Throws InputError if not, or only
/// warns under generate.check_spectrum = false and in a run that has begun.
void check_spectrum_table(const Config& request, const LinearTheory& linear,
                          std::optional<double> named_redshift, const TableSigma8& sigma8,
                          LatticeModes modes, Remarks& remarks);

/// Whether generate.spectrum was computed for so early a time that it is scaled to z = 0 rightly
/// only with the radiation of the real universe.
bool table_implies_radiation(const Config& request);

}  // namespace gpusim
