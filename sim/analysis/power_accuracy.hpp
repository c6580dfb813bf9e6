#pragma once

#include <optional>
#include <vector>

#include "gpusim/results.hpp"
#include "io/output/timing_report.hpp"
#include "io/report/analysis_results.hpp"
#include "sim/plan/accuracy/step_history.hpp"
#include "sim/plan/plan.hpp"

// What a run says of the errors of its P(k), by the model of docs/checks.md.

namespace gpusim {

/// How far P(k) is good at each output time. Empty unless the run takes steps and has a model.
std::vector<PowerAccuracy> power_accuracy(const Plan& plan);

/// The same for the end, in words. It has failed where no bin of a result is good to 5 %.
std::optional<Check> check_power_accuracy(const Plan& plan);

/// Adds to measured spectra the columns that come from theory.
class SpectrumNotes {
 public:
  /// `plan` must outlive it. The spectra are measured on a mesh of `mesh` a side.
  SpectrumNotes(const Plan& plan, int mesh);
  SpectrumNotes(const SpectrumNotes&) = delete;
  SpectrumNotes& operator=(const SpectrumNotes&) = delete;

  /// The calls must come in order of time.
  void add_to(PowerSpectrum& spectrum, double time);

 private:
  const Plan& plan_;
  std::optional<LinearField> field_;  ///< Where there is a model.
  Numerics run_;
  std::optional<Rehearsal> rehearsal_;
};

}  // namespace gpusim
