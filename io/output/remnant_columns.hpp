#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/output/diagnostics_file.hpp"

namespace gpusim {

/// The particles that their own gravity binds, in the run's units. Where none is, it has only a
/// time.
struct Remnant {
  static constexpr std::array kShares{0.1, 0.25, 0.5, 0.75, 0.9};

  double time = 0;
  double mass = 0;
  std::int64_t count = 0;
  std::array<double, 3> centre{};  ///< Of mass.
  std::array<double, 3> velocity{};
  std::array<double, kShares.size()> radii{};  ///< About that centre, which hold those shares.
};

// diagnostics.csv under output.bound.

std::string_view diagnostics_heading_with_remnant();
std::string diagnostics_line(const DiagnosticsRow& row, const Remnant& remnant);

}  // namespace gpusim
