#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/adjoint/lpt_from_noise.hpp"
#include "kernels/adjoint/motion_outputs.hpp"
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
  adjoint::LptGradient lpt{}, start{};
  std::vector<Step> steps{};
  std::vector<Reading> readings{};
  double unit = 1;  ///< Of all the above.

  /// By the parameter of that number, whose slopes these are.
  [[nodiscard]] double along(const Coefficients& slopes, std::size_t parameter) const;
};

/// A mesh run from white noise, forwards through the pipeline's stages and backwards with its
/// adjoint. It keeps no history. Arrays are on the job's device, and those of motions have one
/// output after another.
class ReversibleRun {
 public:
  /// `between_steps` may throw, to abandon a run. `job` and `clock` must outlive it.
  ReversibleRun(const Job& job, Coefficients coefficients, StageClock& clock,
                std::function<void()> between_steps);

  /// On the device.
  static std::uint64_t bytes_for(const Job& job, const Coefficients& coefficients);

  [[nodiscard]] const Coefficients& coefficients() const { return coefficients_; }
  void change(Coefficients coefficients);
  void set_slopes(const std::vector<Coefficients>& slopes);

  void draw_noise(float* noise) const { lpt_.draw_noise(noise); }

  /// It writes the coefficients' readings into those of the arrays that are not null.
  void forward(const float* noise, const adjoint::MotionArrays<float>& motion = {});
  void write_contrast(float* contrast);

  /// One of these, once after a forward run. The result is complete only `with_parameters`.
  CoefficientGradient backward(const float* cotangent, float* by_noise, bool with_parameters);
  CoefficientGradient backward(const adjoint::MotionArrays<const float>& cotangents,
                               float* by_noise, bool with_parameters);

  /// How far the last backward run ended from the start: the rms, in cells.
  [[nodiscard]] double reversal_error() const { return reversal_error_; }

  [[nodiscard]] const FoldScratch& sums() const { return sums_; }

 private:
  static std::int64_t scratch_words(const Job& job);
  /// Returns the largest component of a displacement that it wrote, in boxes.
  float run_steps(const adjoint::MotionArrays<float>& motion);
  void sort_if_due(std::size_t steps_done);
  float write_motion(const Reading& reading, double drift,
                     const adjoint::MotionArrays<float>& motion);
  [[nodiscard]] Reading start_reading() const;
  [[nodiscard]] CoefficientGradient zero_gradient(double largest_adjoint) const;

  /// From adjoints that belong to the time just after the last kick.
  void run_back(const adjoint::MotionArrays<const float>& cotangents, float* by_noise,
                bool with_parameters, CoefficientGradient& gradient);
  /// Returns the derivatives by the reading's factors, or zeros unless `with_parameters`.
  Reading add_cotangents(const Reading& reading,
                         const adjoint::MotionArrays<const float>& cotangents, double unit,
                         bool with_parameters);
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
  adjoint::MotionOutputs motion_;
  adjoint::ReversalCheck reversal_;
  std::size_t steps_before_sort_;
  double fresh_cost_ = 0;  ///< Of the patches in the first step.
  bool follows_ = false;   ///< Whether a displacement has been so long that another may wrap.
  double reversal_error_ = 0;
};

}  // namespace gpusim::model
