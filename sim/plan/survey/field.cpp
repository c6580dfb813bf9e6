#include "sim/plan/survey/field.hpp"

#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/noise_cube.hpp"
#include "sim/cosmology/primordial.hpp"

namespace gpusim {
namespace {

struct NoiseMoments {
  double variance;     ///< About the mean, which is no mode of the density.
  double correlation;  ///< Of neighbours along y and z. Those along x may be another rank's.
};

NoiseMoments measure_noise(const NoiseCube& cube, const Ranks& ranks) {
  const std::int64_t side = cube.side();
  const Interval planes = ranks.share(side);
  const std::vector<float> values = cube.read(planes, cube.side());
  double sum = 0, squares = 0, products = 0;
  for (std::int64_t row = 0; row < planes.count * side; ++row) {
    const std::int64_t y = row % side;
    const float* own = &values[row * side];
    const float* next = &values[(row - y + (y + 1) % side) * side];
    for (std::int64_t z = 0; z < side; ++z) {
      // Beyond that, the second order would not be finite.
      if (!(std::abs(own[z]) < 1e6F)) {
        refuse("{}: the value at ({}, {}, {}) is {}, and must be finite, with a variance of 1",
               cube.where(), planes.first + row / side, y, z, own[z]);
      }
      const double value = own[z];
      sum += value;
      squares += value * value;
      products += value * (double{next[z]} + own[z + 1 < side ? z + 1 : 0]) / 2;
    }
  }
  const double count = std::pow(side, 3);
  const double mean = ranks.sum_in_order(sum) / count;
  const double variance = ranks.sum_in_order(squares) / count - mean * mean;
  const double covariance = ranks.sum_in_order(products) / count - mean * mean;
  return {variance, variance > 0 ? covariance / variance : 0};
}

/// A seed's noise passes: it lacks the mean and the Nyquist modes, which lowers its variance and
/// correlates neighbours by 1 / (side - 1). A small cube is allowed five times its scatter.
void require_white(const NoiseCube& cube, const NoiseMoments& moments) {
  constexpr double kVarianceSlack = 0.2, kCorrelationSlack = 0.1;
  constexpr const char* kWayOut = "generate.check_noise = false takes it as it is";
  const int side = cube.side();
  const double modes = std::pow(side - 1 + side % 2, 3) - 1;
  const double scatter = 5 * std::sqrt(2 / std::max(modes, 1.0));
  const double slack = std::max(kVarianceSlack, scatter);
  if (moments.variance < (1 - slack) * modes / std::pow(side, 3) || moments.variance > 1 + slack) {
    refuse("{}: its variance is {:.3g}, and that of white noise is 1; {}", cube.where(),
           moments.variance, kWayOut);
  }
  if (std::abs(moments.correlation) > std::max(kCorrelationSlack, scatter / 2) + 1.0 / (side - 1)) {
    refuse(
        "{}: it is not white, as its neighbouring values have a correlation of {:.2g}; divide a "
        "density's modes by the root of P(k), and give noise of long waves as a smaller cube; {}",
        cube.where(), moments.correlation, kWayOut);
  }
}

void check_noise(const Config& request, const InputFacts& facts, const Log& log) {
  const GenerateConfig& keys = *request.generate;
  const NoiseCube cube(keys);
  const int side = cube.side();
  if (side > facts.lattice_side) {
    refuse("{}: its shape is {}^3, and generate.per_side is only {}; raise that, or leave it out",
           cube.where(), side, facts.lattice_side);
  }
  const NoiseMoments moments = measure_noise(cube, facts.ranks);
  if (keys.check_noise && !request.is_resumed) require_white(cube, moments);
  log.note(fmt::format("  noise: {}^3 values of variance {:.3g}{}", side, moments.variance,
                       side < facts.lattice_side ? "; the seed gives the shorter waves" : ""));
  if (keys.fixed || keys.paired) {
    log.warn(
        "generate.fixed and generate.paired shape only the seed's modes, and not those of "
        "generate.noise; negate the noise for its pair");
  }
}

/// The table gives the density, but the potential that f_nl squares has the slope of n_s.
void check_tilt(const Config& request, const LinearTheory& linear, const Log& log) {
  const MeasuredTilt tilt = tilt_of_table(linear);
  if (std::abs(tilt.n_s - linear.cosmology.n_s) <= tilt.uncertainty) return;
  const std::string fault = fmt::format(
      "generate.f_nl needs the table's primordial slope, which looks like {:.3f}, and "
      "cosmology.n_s is {:g}",
      tilt.n_s, linear.cosmology.n_s);
  if (!request.is_users_choice("cosmology.n_s") && !request.is_resumed)
    refuse("{} by default; state it", fault);
  log.warn(fault);
}

}  // namespace

void check_field(const Config& request, const InputFacts& facts, const Log& log) {
  if (!request.generates_lpt()) return;
  if (request.generate->noise) check_noise(request, facts, log);
  if (request.generate->f_nl != 0 && facts.linear.table) check_tilt(request, facts.linear, log);
}

}  // namespace gpusim
