#include "sim/analysis/analysis_state.hpp"

#include "sim/analysis/result_entries.hpp"

namespace gpusim {

Entries entries_of(const AnalysisState& state) {
  const AnalysisResults& analyses = state.analyses;
  return {{"resolution", {{"checks", analyses.checks}}},
          {"spectra",
           {{"initial", state.initial_spectrum},
            {"results", analyses.spectra},
            {"checks", Entries::array()}}},
          {"halos", {{"results", analyses.halos}}},
          {"pictures", {{"results", analyses.pictures}}},
          {"film", {{"exposure", state.film}}}};
}

AnalysisState analysis_state_of(const Entries& entries, const std::filesystem::path& folder) {
  const auto of = [&](const char* observer) { return entries.value(observer, Entries::object()); };
  AnalysisState state;
  AnalysisResults& analyses = state.analyses;
  for (const char* observer : {"resolution", "diagnostics", "spectra"}) {
    for (const Check& check : load_items<Check>(of(observer), "checks"))
      analyses.checks.push_back(check);
  }
  analyses.spectra = load_items<SpectrumResult>(of("spectra"), "results");
  analyses.halos = load_items<HaloResult>(of("halos"), "results");
  analyses.pictures = load_items<PictureResult>(of("pictures"), "results");
  for (PictureResult& picture : analyses.pictures) picture.file = folder / picture.file.filename();
  load_entry(of("spectra"), "initial", state.initial_spectrum);
  load_entry(of("spectra"), "linear_source", analyses.linear_source);
  load_entry(of("film"), "exposure", state.film);
  return state;
}

}  // namespace gpusim
