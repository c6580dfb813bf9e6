#pragma once

#include <vector>

#include "sim/analysis/mode_growth.hpp"
#include "sim/analysis/spectra.hpp"
#include "sim/engine/run_observer.hpp"

namespace gpusim {

/// Holds a comoving run's initial spectrum to the one asked for, and its growth to theory. Its
/// entries in a checkpoint lie among those of the observer that owns it.
class SpectrumChecks {
 public:
  /// `context` must outlive it.
  explicit SpectrumChecks(const ObserverContext& context) : context_(context) {}

  /// In both, `spectrum` is what `spectra` has just measured.
  void begin(const Spectra& spectra, const PowerSpectrum& spectrum);
  void observe(const Spectra& spectra, double a, const PowerSpectrum& spectrum);
  void end();

  void save(Entries& entries) const;
  void load(const Entries& entries);
  void report(Results& results) const;

 private:
  const ObserverContext& context_;
  ModeGrowth theory_;  ///< Without modes where the particles are too few for it.
  std::vector<Check>
      growth_;  ///< The first failure, or else the latest time that could be checked.
  std::vector<Check> checks_;
};

}  // namespace gpusim
