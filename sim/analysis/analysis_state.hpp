#pragma once

#include <optional>

#include "io/checkpoint/entries_fwd.hpp"
#include "io/report/analysis_results.hpp"
#include "kernels/maps/picture_frame.hpp"

namespace gpusim {

/// What the spectra, halos and pictures remember, as checkpoints of version 1 hold it.
struct AnalysisState {
  AnalysisResults analyses;
  PowerSpectrum initial_spectrum;  ///< Of a comoving run.
  std::optional<Exposure> film;
};

/// The observers' entries, and back. The pictures are in `folder`.
Entries entries_of(const AnalysisState& state);
AnalysisState analysis_state_of(const Entries& entries, const std::filesystem::path& folder);

}  // namespace gpusim
