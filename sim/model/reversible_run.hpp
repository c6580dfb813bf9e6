#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/adjoint/lpt_from_noise.hpp"
#include "kernels/adjoint/reversal_check.hpp"
#include "kernels/adjoint/solver_adjoint.hpp"
#include "sim/engine/domain.hpp"
#include "sim/engine/job.hpp"
#include "sim/gravity/gravity.hpp"
#include "sim/model/coefficients.hpp"

namespace gpusim::model {

/// The derivatives of the loss by the coefficients, but for the amplitudes, which are summed along
/// their slopes.
struct CoefficientGradient {
  adjoint::LptGradient lpt;
  std::vector<Step> steps;
  double unit = 1;  ///< Of all the above.

  /// By the parameter of that number, whose slopes these are.
  [[nodiscard]] double along(const Coefficients& slopes, std::size_t parameter) const;
};

/// A mesh run from white noise, forwards through the pipeline's stages and backwards with its
/// adjoint. It keeps no history. Arrays are cubes of floats on the job's device.
class ReversibleRun {
 public:
  /// `between_steps` may throw, to abandon a run. `job` and `clock` must outlive it.
  ReversibleRun(const Job& job, Coefficients coefficients, StageClock& clock,
                std::function<void()> between_steps);

  /// On the device.
  static std::uint64_t bytes_for(const Job& job, const Coefficients& coefficients);

  void change(Coefficients coefficients);
  void set_slopes(const std::vector<Coefficients>& slopes);

  void draw_noise(float* noise) const { lpt_.draw_noise(noise); }

  void forward(const float* noise);
  void write_contrast(float* contrast);

  /// Once after a forward run. The result is complete only `with_parameters`.
  CoefficientGradient backward(const float* cotangent, float* by_noise, bool with_parameters);

  /// How far the last backward run ended from the start: the rms, in cells.
  [[nodiscard]] double reversal_error() const { return reversal_error_; }

  [[nodiscard]] const FoldScratch& sums() const { return sums_; }

 private:
  static std::int64_t scratch_words(const Job& job);
  void start_backward(const float* cotangent, double factor);
  adjoint::KickSums undo_step(std::size_t step);
  /// What a position's adjoint gains from a field's gradient per cell, if the derivative by a
  /// unit of fixed-point mass on a node is `per_mass_unit` times that field.
  [[nodiscard]] float per_gradient(double per_mass_unit) const;

  const Job& job_;
  Coefficients coefficients_;
  StageClock& clock_;
  std::function<void()> between_steps_;
  FoldScratch sums_;
  Domain domain_;
  Workspace& work_;
  std::unique_ptr<Gravity> gravity_;
  Buffer<float> scratch_;  ///< For these two, in turn.
  adjoint::LptFromNoise lpt_;
  adjoint::SolverAdjoint solver_;
  adjoint::ParticleAdjoints adjoints_;
  adjoint::ReversalCheck reversal_;
  double reversal_error_ = 0;
};

}  // namespace gpusim::model
