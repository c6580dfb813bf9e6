#pragma once

#include <array>

#include "sim/plan/plan.hpp"

namespace gpusim {

/// The linear field of the modes that the particles hold, today.
class LinearField {
 public:
  static constexpr int kPoints = 256;

  explicit LinearField(const Plan& plan);

  double spacing;                          ///< Of the coarsest particles.
  std::array<double, kPoints> k{};         ///< From half a fundamental to their Nyquist frequency.
  std::array<double, kPoints> variance{};  ///< Of the density contrast, in the modes below each k.
  double displacement_variance = 0;        ///< Along an axis.
  double last_smooth_growth = 0;           ///< Where the lattice correction ends; 0 without it.

  /// 1 / k where the variance times `growth` squared reaches 1, and no less than the particles
  /// hold.
  [[nodiscard]] double nonlinear_length(double growth) const;
};

/// What the steps up to some time have cost. Growth factors are 1 today.
struct StepErrors {
  double first_growth = 0;
  double growth = 0;
  double linear = 0;  ///< The relative error in the power of a linear mode.
  double second_order =
      0;               ///< The mean, over the growth so far, of a step's relative growth squared.
  double heating = 0;  ///< An area: how far steps that are too long for halos have spread them.
};

/// The length below which the force is softened: a cell, or the largest softening.
double force_resolution(const Plan& plan);

/// An upper estimate of the relative error of P(k), at a point of the field's grid.
double power_error(const Plan& plan, const LinearField& field, const StepErrors& steps, int point);

}  // namespace gpusim
