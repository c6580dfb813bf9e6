#include "sim/plan/survey/field.hpp"

#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/noise_cube.hpp"
#include "sim/cosmology/primordial.hpp"

namespace gpusim {
namespace {

/// About the mean, which is no mode of the density.
double noise_variance(const NoiseCube& cube, const Ranks& ranks) {
  const std::int64_t side = cube.side();
  const Interval planes = ranks.share(side);
  const std::vector<float> values = cube.read(planes, cube.side());
  double sum = 0, squares = 0;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    // Beyond that, the second order would not be finite.
    if (!(std::abs(values[i]) < 1e6F)) {
      refuse("{}: the value at ({}, {}, {}) is {}, and must be finite, with a variance of 1",
             cube.where(), planes.first + i / (side * side), i / side % side, i % side, values[i]);
    }
    sum += values[i];
    squares += double{values[i]} * values[i];
  }
  const double count = std::pow(side, 3);
  const double mean = ranks.sum_in_order(sum) / count;
  return ranks.sum_in_order(squares) / count - mean * mean;
}

void check_noise(const Config& request, const InputFacts& facts, const Log& log) {
  const GenerateConfig& keys = *request.generate;
  const NoiseCube cube(keys);
  const int side = cube.side();
  if (side > facts.lattice_side) {
    refuse("{}: its shape is {}^3, and generate.per_side is only {}; raise that, or leave it out",
           cube.where(), side, facts.lattice_side);
  }
  const double variance = noise_variance(cube, facts.ranks);
  // A seed's noise lacks the mean and the Nyquist modes, and a small cube's variance scatters.
  const double modes = std::pow(side - 1 + side % 2, 3) - 1;
  const double scatter = 5 * std::sqrt(2 / std::max(modes, 1.0));
  const double least = std::min(0.55, 1 - scatter) * modes / std::pow(side, 3);
  if (keys.check_noise && !request.is_resumed &&
      (variance < least || variance > std::max(1.8, 1 + scatter))) {
    refuse(
        "{}: its variance is {:.3g}, and that of white noise is 1; generate.check_noise = false "
        "takes it as it is",
        cube.where(), variance);
  }
  log.note(fmt::format("  noise: {}^3 values of variance {:.3g}{}", side, variance,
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
