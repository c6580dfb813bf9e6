#pragma once

#include <array>
#include <vector>

#include "gpusim/results.hpp"
#include "kernels/maps/large_modes.hpp"

namespace gpusim {

/// How the modes of a box's first bin should grow, by perturbation theory to third order for the
/// box's own amplitudes and phases. So it knows what mode coupling does to this realisation.
struct ModeGrowth {
  struct Mode {
    std::array<int, 3> n{};  ///< The wave vector, in fundamentals.
    /// The real and imaginary parts of each order at the start.
    std::array<std::array<double, 2>, 3> orders{};
  };

  /// Of the amplitudes.
  struct Comparison {
    double ratio = 1;        ///< Measured over expected.
    double uncertainty = 0;  ///< What the terms that the theory leaves out can explain.
  };

  std::vector<Mode> modes;
  /// 61 / 630 of the sum of |delta|^2 / n^2 over the modes beyond LargeModes. It times n^2 is the
  /// share of a mode that those take away at third order.
  double damping = 0;

  /// `spectrum` has the initial bins that grow as a fluid's do.
  static ModeGrowth from(const LargeModes& initial, const PowerSpectrum& spectrum, double box);

  /// `growth` is the linear growth since the start.
  [[nodiscard]] Comparison compare(const LargeModes& measured, double growth) const;
};

}  // namespace gpusim
