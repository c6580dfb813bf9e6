#pragma once

#include "sim/plan/accuracy/step_history.hpp"

namespace gpusim {

/// An upper estimate of the relative error of a run's P(k) at one time, against a converged run of
/// the same box and phases. docs/checks.md describes it.
class PowerError {
 public:
  /// `field` and `run` must outlive it.
  PowerError(const LinearField& field, const Numerics& run, const StepHistory& steps);

  /// The largest error of the bins whose mean wave number is up to `k`. Infinite where nothing is
  /// known.
  [[nodiscard]] double up_to(double k) const;

  /// The inverse of that; 0 if not even the first bin is within `error`.
  [[nodiscard]] double good_to(double error) const;

 private:
  struct Bin;

  [[nodiscard]] double at(double k) const;
  void add_particles(Bin& bin) const;
  void add_force_on_waves(Bin& bin) const;
  void add_force_in_halos(Bin& bin) const;
  void add_fixed_steps(Bin& bin) const;
  void add_adaptive_steps(Bin& bin) const;
  void add_start(Bin& bin) const;
  [[nodiscard]] double of_measurement(double k) const;

  const LinearField& field_;
  const Numerics& run_;
  StepHistory steps_;
  LinearField::Displacements displacements_;
  double lattice_variance_;  ///< V at the particles' Nyquist frequency.
  double slope_;             ///< d ln V / d ln k there.
  double halo_size_;         ///< In spacings.
  double halo_share_;  ///< That size over 1/30 of the box, or of 256 spacings if that is less.
  double rounding_error_;
  bool is_coarse_;  ///< The force comes from a mesh that is no finer than the lattice.
};

}  // namespace gpusim
