#pragma once

#include "io/universe.hpp"

namespace gpusim {

/// The growing modes of first and second order, and their logarithmic rates.
struct Growth {
  double first = 0;   ///< D, which tends to a early on.
  double second = 0;  ///< E, which tends to -3/7 D^2.
  double first_rate = 0;
  double second_rate = 0;
};

/// The expansion under matter, curvature and dark energy with w = w0 + wa (1 - a). There is no
/// radiation. Times are in units of 1/H0.
class Background {
 public:
  explicit Background(const Cosmology& cosmology) : cosmology_(cosmology) {}

  /// H / H0.
  [[nodiscard]] double expansion_rate(double a) const;

  /// The integral of dt / a^power between two scale factors.
  [[nodiscard]] double time_integral(double from, double to, int power) const;

  [[nodiscard]] Growth growth(double a) const;

 private:
  /// The terms of (H / H0)^2.
  struct Densities {
    double matter, curvature, dark_energy;
    [[nodiscard]] double total() const { return matter + curvature + dark_energy; }
  };
  [[nodiscard]] Densities densities(double a) const;

  Cosmology cosmology_;
};

}  // namespace gpusim
