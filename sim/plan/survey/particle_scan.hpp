#pragma once

#include <array>
#include <complex>
#include <limits>
#include <map>
#include <vector>

#include "sim/plan/survey/repeats.hpp"
#include "sim/plan/survey_input.hpp"

namespace gpusim {

/// What one pass over all rows of a file shows, in the run's units and before any wrapping.
struct ParticleScan {
  /// By type: of x, y, z, vx, vy, vz and the id.
  using Columns = std::array<Repeats, 7>;
  std::map<int, Columns> repeats;

  /// Along one axis. The means are weighted by mass.
  struct Spread {
    double lowest = std::numeric_limits<double>::infinity();
    double highest = -std::numeric_limits<double>::infinity();
    double mean = 0;
    double mean_square = 0;
  };

  /// The n-th harmonic of the box along one axis.
  struct Wave {
    std::complex<double> density;      ///< Of the density contrast.
    std::complex<double> convergence;  ///< Of -div((1 + delta) v), times the box's side.
  };
  static constexpr int kHarmonics = 8;   ///< The first ones.
  static constexpr int kShortWaves = 4;  ///< They follow, and are about three spacings long.

  /// The harmonic that Sums::waves has at `index`, for `count` particles.
  static int harmonic(int index, std::int64_t count) {
    const auto first_short = static_cast<int>(std::cbrt(static_cast<double>(count)) / 3);
    return index < kHarmonics ? index + 1 : first_short + index - kHarmonics;
  }

  struct Sums {
    std::array<Spread, 3> spread{};
    std::array<std::array<Wave, 3>, kHarmonics + kShortWaves> waves{};  ///< If comoving; by axis.
    double mass_squares = 0;  ///< Over the total's square: the shot noise of a wave's |density|^2.
    double lightest = std::numeric_limits<double>::infinity();  ///< Of those with any mass.
    double heaviest = 0;
    std::int64_t massless = 0;
    bool is_finite = true;

    void add(const Sums& other);
  };
  Sums sums;

  /// Of a static run: about 1,000 particles, drawn by mass, with the mass that each stands for.
  struct Body {
    std::int64_t row;
    std::array<double, 3> position, velocity;
    double mass;
  };
  std::vector<Body> bodies;
  std::vector<Body> sample;  ///< About 256 more, drawn evenly, with their own masses.
};

/// It is collective, and each rank reads its own share on all threads.
ParticleScan scan_particles(const Input& input, const ParticleLabels& labels);

}  // namespace gpusim
