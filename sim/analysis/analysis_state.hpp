#pragma once

#include <optional>

#include "io/report/findings.hpp"
#include "kernels/analysis/picture_frame.hpp"

namespace gpusim {

/// All that an analysis remembers from one call to the next.
struct AnalysisState {
  Findings findings;
  PowerSpectrum initial_spectrum;  ///< Of a comoving run.
  std::optional<Exposure> film;
};

}  // namespace gpusim
