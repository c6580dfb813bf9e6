#pragma once

#include <array>

#include "sim/cosmology/linear_theory.hpp"

namespace gpusim {

/// The linear density field of a box, from which the errors of a run are estimated. V(k) is the
/// variance of the density contrast in the box's modes below k. Growth factors are 1 today.
class LinearField {
 public:
  /// growth() serves the scale factors from `first` to `last`.
  LinearField(const LinearTheory& linear, double box, double first, double last);

  [[nodiscard]] const Cosmology& cosmology() const { return cosmology_; }
  [[nodiscard]] double box() const { return box_; }
  [[nodiscard]] double growth(double a) const;

  // Today's. Each grows as the square of the growth factor.
  [[nodiscard]] double power(double k) const;  ///< k^3 P(k) / (2 pi^2).
  [[nodiscard]] double variance_below(double k) const;
  [[nodiscard]] double variance_in_sphere(double radius) const;

  /// Mean squared displacements, each from a part of the modes.
  struct Displacements {
    double held = 0;       ///< Of those that the particles hold, along an axis.
    double collapsed = 0;  ///< Of those among them with V over 1. Its root is the size of halos.
    double missing = 0;    ///< Of those beyond the Nyquist frequency that are still linear.
  };
  [[nodiscard]] Displacements displacements(double growth, double spacing) const;

  /// The relative error of P(k) from a start at that growth factor. In any precision, the mesh
  /// rounds positions to 2^-24 of the box, and masses to 2^-20 of a particle's.
  [[nodiscard]] double rounding_error(double growth, double spacing) const;

 private:
  static constexpr int kWaveNumbers = 256;
  static constexpr double kLogStep = 0.045;  ///< So they reach 24 times beyond 4096^3 particles.
  static constexpr int kTimes = 48;

  /// The place of `k` among k_, which begin at half the fundamental.
  [[nodiscard]] double place_of(double k) const;

  Cosmology cosmology_;
  double box_;
  double first_, last_;
  std::array<double, kTimes> log_growth_{};
  std::array<double, kWaveNumbers> k_{}, power_{}, variance_{};
};

}  // namespace gpusim
