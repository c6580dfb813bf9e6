#pragma once

#include <cstdint>

#include "sim/plan/accuracy/linear_field.hpp"
#include "sim/plan/accuracy/numerics.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim {

/// What a run's fixed steps have done up to some time, in linear theory. Adaptive steps leave all
/// but the growth factors at 0.
struct StepHistory {
  double first_growth = 0;
  double growth = 0;
  double linear_error = 0;  ///< Relative, in the power of a linear mode. Only the leapfrog has one.
  double coarseness = 0;    ///< A step's relative growth squared, averaged over the growth so far.
  double last_step = 0;     ///< In units of 1 / sqrt(8 pi G rho / 3).
  double longest_path = 0;  ///< The most, over the steps, of that times the size of halos.
};

/// Goes through a run's steps without its particles.
class Rehearsal {
 public:
  /// `field` must outlive it.
  Rehearsal(const LinearField& field, const Numerics& run);

  /// The run's output times, with its end.
  [[nodiscard]] std::vector<double> output_times() const;

  /// The calls must come in order of time.
  const StepHistory& advance_to(double a);

 private:
  void step_to(double to, bool is_last);

  const LinearField& field_;
  double spacing_;
  bool is_adaptive_, is_leapfrog_;
  Schedule schedule_;
  std::int64_t steps_done_ = 0;
  double time_;
  double growth_at_last_path_ = 0;
  double contrast_, momentum_;  ///< Of a linear mode under the leapfrog: D, and a^2 dD/dt.
  StepHistory history_;
};

}  // namespace gpusim
