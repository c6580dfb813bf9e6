#pragma once

#include <string>

#include "io/report/plot.hpp"
#include "io/report/run_page.hpp"

// Each section is empty where the run has nothing for it.

namespace gpusim::html {

/// How the page names a run's times and units.
struct Wording {
  bool comoving = false;
  std::string length = "length";
  std::string mass = "mass";
  double mass_factor = 1;  ///< Turns the run's masses into that unit.

  explicit Wording(const Universe& universe);

  /// The length, in brackets if a power of it would need them.
  [[nodiscard]] std::string base() const;

  /// As "z = 0.5" or "t = 3".
  [[nodiscard]] std::string moment(double time) const;
};

/// dn / dlog10 M against M.
Series mass_function(const Universe& universe, double time,
                     const std::vector<HaloResult::Bin>& bins);

std::string pictures_section(const RunRecord& run);
std::string structure_section(const RunRecord& run);
std::string remnant_section(const RunRecord& run);
std::string accuracy_section(const RunRecord& run);
std::string speed_section(const RunRecord& run);

}  // namespace gpusim::html
