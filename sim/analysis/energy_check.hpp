#pragma once

#include <optional>

#include "io/output/diagnostics_file.hpp"
#include "io/report/analysis_results.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// How well the rows of diagnostics so far keep the energy balance, in the system's own frame, or
/// in that of its host.
struct EnergyBalance {
  std::optional<double> first;
  double largest_change = 0;
  double scale = 0;  ///< The largest kinetic or potential energy, times a.

  void add(const Plan& plan, const DiagnosticsRow& row);

  /// A warning names the key to change.
  [[nodiscard]] Check verdict(const Plan& plan) const;
};

}  // namespace gpusim
