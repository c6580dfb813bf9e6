#pragma once

#include <optional>
#include <string>

#include "io/output/diagnostics_file.hpp"
#include "io/report/analysis_results.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// How well the rows of diagnostics so far keep the energy balance, in the system's own frame, or
/// in that of its host. No row's change is measured by the energy of a row between, so more rows
/// can only make the check stricter.
struct EnergyBalance {
  std::optional<double> first;
  double first_scale = 0;    ///< The larger of the kinetic and the potential energy, times a.
  double largest_share = 0;  ///< Of a static run: of a row's change in its own scale.

  // A comoving run starts with almost no energy, so its changes are measured by the last row's.
  double largest_change = 0;
  double scale = 0;

  void add(const Plan& plan, const DiagnosticsRow& row);

  /// A failure names the key to change.
  [[nodiscard]] Check verdict(const Plan& plan) const;
};

/// As advice to the user.
std::string how_to_shorten_steps(const TimeConfig& time);

}  // namespace gpusim
