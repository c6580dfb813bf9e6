#pragma once

#include <string>
#include <vector>

#include "io/config/config.hpp"
#include "io/output/diagnostics_file.hpp"
#include "io/output/timing_report.hpp"
#include "io/report/analysis_results.hpp"
#include "io/universe.hpp"

namespace gpusim {

/// All that is known of a finished run.
struct RunRecord {
  const Config& config;  ///< The plan's.
  const Universe& universe;
  const AnalysisResults& analyses;
  const std::vector<DiagnosticsRow>& diagnostics;
  const TimingReport& timings;
  const std::vector<std::string>& choices;  ///< The plan's, each with its reason.
};

/// The text of report.html. It reads the pictures' files, and holds copies of them.
std::string run_page(const RunRecord& run);

}  // namespace gpusim
