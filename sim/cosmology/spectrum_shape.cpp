#include "sim/cosmology/spectrum_shape.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace gpusim {
namespace {

using Curve = std::function<double(double k)>;

/// In h/Mpc: about the turnover, below nonlinear growth and the cut-off of warm dark matter.
constexpr double kLowestK = 1e-3;
constexpr double kHighestK = 0.25;

/// The rms of ln(table / curve) about its mean, once the curve is tilted by up to `free_tilt`. It
/// is not finite where the table has zeros.
double misfit(const TabulatedSpectrum& spectrum, const Curve& curve, double from, double to,
              double free_tilt = 0) {
  constexpr int kSamples = 64;
  double mean = 0, square = 0, covariance = 0, spread = 0;
  for (int i = 0; i < kSamples; ++i) {
    const double x = std::log(to / from) * ((i + 0.5) / kSamples - 0.5);
    const double k = std::sqrt(from * to) * std::exp(x);
    const double residual = std::log(spectrum.power(k) / curve(k));
    mean += residual / kSamples;
    square += residual * residual / kSamples;
    covariance += x * residual / kSamples;
    spread += x * x / kSamples;
  }
  const double tilt = std::clamp(covariance / spread, -free_tilt, free_tilt);
  return std::sqrt(std::abs(square - mean * mean - tilt * (2 * covariance - tilt * spread)));
}

/// Today, halos raise P(k) about eight times between 0.15 and 1.5 h/Mpc, and hardly before that.
bool has_nonlinear_tail(const TabulatedSpectrum& spectrum, const Curve& power) {
  const auto excess = [&](double k) { return std::log(spectrum.power(k) / power(k)); };
  return std::abs(excess(0.15) - excess(0.015)) < 0.5 && excess(1.5) - excess(0.15) > 1;
}

struct Candidate {
  SpectrumShape shape;
  Curve curve;
  double largest_misfit;  ///< Allows for a table of another cosmology than the config's.
  double free_tilt = 0;   ///< A config with a table need not state its n_s.
};

}  // namespace

SpectrumShape recognise_shape(const TabulatedSpectrum& spectrum, const Cosmology& cosmology,
                              const Curve& power) {
  if (spectrum.spectral_index()) return SpectrumShape::power_spectrum;
  SpectrumShape shape = has_nonlinear_tail(spectrum, power) ? SpectrumShape::nonlinear
                                                            : SpectrumShape::power_spectrum;
  const double from = std::max(kLowestK, spectrum.table().k.front());
  const double to = std::min(kHighestK, spectrum.table().k.back());
  if (to < 10 * from) return shape;

  const EisensteinHu fit(cosmology);
  const auto candidates = std::to_array<Candidate>({
      {SpectrumShape::transfer_function, [&](double k) { return fit.transfer(k); }, 0.5},
      {SpectrumShape::transfer_function, [&](double k) { return std::pow(fit.transfer(k), 2); },
       0.5},
      {SpectrumShape::transfer_function, [&](double k) { return k * k * fit.transfer(k); }, 0.5},
      {SpectrumShape::dimensionless, [&](double k) { return k * k * k * power(k); }, 1.5},
      {SpectrumShape::without_h, [&](double k) { return power(k / cosmology.h); }, 0.2, 0.1},
  });

  // Another shape must fit clearly better than P(k), and better than a power law.
  const double slope = std::log(spectrum.power(to) / spectrum.power(from)) / std::log(to / from);
  double best = misfit(
      spectrum, [&](double k) { return std::pow(k, slope); }, from, to);
  for (const Candidate& candidate : candidates) {
    const double found = misfit(spectrum, candidate.curve, from, to, candidate.free_tilt);
    const double as_power = misfit(spectrum, power, from, to, candidate.free_tilt);
    if (found < best && found < as_power / 2 && found < candidate.largest_misfit) {
      best = found;
      shape = candidate.shape;
    }
  }
  return shape;
}

bool is_cut_off(const SpectrumTable& table) {
  const double peak = std::ranges::max(table.power);
  return std::ranges::adjacent_find(table.power, [&](double one, double next) {
           return std::max(one, next) > 0.1 * peak && std::min(one, next) < 1e-8 * peak;
         }) != table.power.end();
}

}  // namespace gpusim
