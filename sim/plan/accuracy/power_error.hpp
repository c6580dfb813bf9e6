#pragma once

#include "sim/plan/accuracy/step_history.hpp"

namespace gpusim {

/// An upper estimate of the relative error of a run's P(k) at one time, against a converged run of
/// the same box and phases. docs/checks.md describes it.
class PowerError {
 public:
  /// `field` and `run` must outlive it.
  PowerError(const LinearField& field, const Numerics& run, const StepHistory& steps);

  /// The largest error of the bins up to `k`. Infinite where nothing is known.
  [[nodiscard]] double up_to(double k) const;

  /// The inverse of that; 0 if not even the first bin is within `error`.
  [[nodiscard]] double good_to(double error) const;

 private:
  struct Mode;

  [[nodiscard]] double at(double k) const;
  [[nodiscard]] double of_particles(const Mode& mode) const;
  [[nodiscard]] double of_linear_force(const Mode& mode) const;
  [[nodiscard]] double of_wide_halos(const Mode& mode) const;
  [[nodiscard]] double of_fixed_steps(const Mode& mode) const;
  [[nodiscard]] double of_adaptive_steps(const Mode& mode) const;
  [[nodiscard]] double of_start(const Mode& mode) const;
  [[nodiscard]] double of_measurement(const Mode& mode) const;

  const LinearField& field_;
  const Numerics& run_;
  StepHistory steps_;
  LinearField::Displacements displacements_;
  double lattice_variance_;  ///< V at the particles' Nyquist frequency.
  double halo_size_;
  double rounding_error_;
};

}  // namespace gpusim
