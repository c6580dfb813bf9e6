#pragma once

#include <array>

#include "io/universe.hpp"

namespace gpusim {

/// The growing modes of first and second order, and their logarithmic rates.
struct Growth {
  double first = 0;   ///< D, which is a + 2/3 a_equality while matter and radiation dominate.
  double second = 0;  ///< E, which starts as -3/7 D^2.
  double first_rate = 0;
  double second_rate = 0;
};

/// The growth factors of the three terms of third order, and their derivatives by ln a.
struct ThirdOrderGrowth {
  struct Terms {
    double determinant, mixed, curl;  ///< They start as -1/3, 10/21 and -1/7 of D^3.
  };
  Terms factors, derivatives;
};

/// The expansion under matter, curvature, dark energy with w = w0 + wa (1 - a), radiation and
/// massive neutrinos. Only the matter clusters. Times are in units of 1/H0.
class Background {
 public:
  explicit Background(const Cosmology& cosmology);

  /// H / H0; NaN where H^2 is negative.
  [[nodiscard]] double expansion_rate(double a) const;

  /// The integral of dt / a^power between two scale factors.
  [[nodiscard]] double time_integral(double from, double to, int power) const;

  [[nodiscard]] Growth growth(double a) const;
  [[nodiscard]] ThirdOrderGrowth third_order_growth(double a) const;

  /// D(1) / D(a).
  [[nodiscard]] double growth_since(double a) const { return growth(1).first / growth(a).first; }

 private:
  /// The terms of (H / H0)^2.
  struct Densities {
    double matter, curvature, dark_energy, radiation;
    Cosmology::Neutrinos neutrinos;
    [[nodiscard]] double total() const {
      return matter + curvature + dark_energy + radiation + neutrinos.density;
    }
  };
  [[nodiscard]] Densities densities(double a) const;

  /// D, E and their derivatives by ln a; then, if there is room, the three factors of third order
  /// and the derivatives of the first two.
  template <std::size_t Size>
  [[nodiscard]] std::array<double, Size> grow_to(double a) const;

  Cosmology cosmology_;
  double omega_curvature_;
  double omega_radiation_;
};

}  // namespace gpusim
