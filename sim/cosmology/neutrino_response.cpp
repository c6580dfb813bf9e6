#include "sim/cosmology/neutrino_response.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/cosmology/background.hpp"

// In the time s, with ds = H0 dt / a^2, a species whose thermal speed today is v obeys (Gilbert
// 1966)
//
//   delta(s) = free(s) + 3/2 integral of a' (sum of Omega delta)' (s - s') I(k v (s - s')) ds',
//
// where I is the Fourier transform of its distribution of momenta, and 1 for cold matter.

namespace gpusim {
namespace {

// Both grids are even in the logarithm. The first time is about that of equality.
constexpr int kTimes = 241, kWaveNumbers = 49;
constexpr double kFirstTime = 3e-4, kTimeStep = 0.045;
constexpr double kFirstWaveNumber = 1e-5, kWaveNumberStep = 0.3;

/// For a Fermi-Dirac distribution, by the fit of Ali-Haimoud and Bird (2013).
double free_streaming(double x) {
  const double x2 = x * x, x4 = x2 * x2;
  return (1 + 0.0168 * x2 + 0.0407 * x4) /
         (1 + 2.1734 * x2 + 1.6787 * std::pow(x, 4.1811) + 0.1467 * x4 * x4);
}

struct Epoch {
  double s;
  double weight;  ///< 3/2 a ds, for the trapezoid rule.
};

struct Species {
  double omega;
  double speed;  ///< k T / m c, in 100 km/s.
};

struct History {
  std::vector<double> matter, gain;
};

/// All start with a contrast of 1 that grows by `slope` for each unit of s.
History solve(const std::vector<Epoch>& epochs, double omega_m,
              const std::vector<Species>& neutrinos, double k, double slope) {
  History history;
  std::vector<double> sources;
  for (const Epoch& now : epochs) {
    const auto contrast = [&](double speed) {
      const auto kept = [&](double lag) { return speed > 0 ? free_streaming(k * speed * lag) : 1; };
      double sum = (1 + slope * now.s) * kept(now.s);
      for (std::size_t then = 0; then < sources.size(); ++then)
        sum += sources[then] * (now.s - epochs[then].s) * kept(now.s - epochs[then].s);
      return sum;
    };
    const double matter = contrast(0);
    double all = omega_m * matter;
    for (const Species& species : neutrinos) all += species.omega * contrast(species.speed);
    sources.push_back(now.weight * all);
    history.matter.push_back(matter);
    history.gain.push_back(all / (omega_m * matter));
  }
  return history;
}

/// Linear between the values at whole `place`s, and constant beyond them.
double interpolated(const std::vector<double>& values, double place) {
  place = std::clamp(place, 0.0, static_cast<double>(values.size() - 1));
  const std::size_t below = std::min(static_cast<std::size_t>(place), values.size() - 2);
  return std::lerp(values[below], values[below + 1], place - static_cast<double>(below));
}

}  // namespace

NeutrinoResponse::NeutrinoResponse(const Cosmology& cosmology)
    : gains_(kWaveNumbers), growths_(kWaveNumbers), rates_(kWaveNumbers) {
  const Background background(cosmology);
  std::vector<Epoch> epochs;
  for (int n = 0; n < kTimes; ++n) {
    const double a = kFirstTime * std::exp(n * kTimeStep);
    const double s =
        n == 0 ? 0 : epochs.back().s + background.time_integral(a * std::exp(-kTimeStep), a, 2);
    epochs.push_back({s, (n == 0 ? 0.75 : 1.5) * kTimeStep / (a * background.expansion_rate(a))});
  }
  std::map<double, int> masses;
  for (const double mass : cosmology.m_nu) ++masses[mass];
  masses.erase(0);
  std::vector<Species> neutrinos;
  neutrinos.reserve(masses.size());
  for (const auto& [mass, count] : masses) {
    neutrinos.push_back({count * mass * cosmology.omega_per_electronvolt(),
                         2997.92458 * cosmology.neutrino_temperature() / mass});
  }
  const double slope = background.growth(kFirstTime).first_rate * kFirstTime * kFirstTime *
                       background.expansion_rate(kFirstTime);

  // In the ratio of two solutions, the error of the steps cancels.
  const History smooth = solve(epochs, cosmology.omega_m, {}, 0, slope);
#pragma omp parallel for
  for (int i = 0; i < kWaveNumbers; ++i) {
    History history = solve(epochs, cosmology.omega_m, neutrinos,
                            kFirstWaveNumber * std::exp(i * kWaveNumberStep), slope);
    std::vector<double>& growth = growths_[i];
    for (int n = 0; n < kTimes; ++n) growth.push_back(history.matter[n] / smooth.matter[n]);
    for (int n = 0; n < kTimes; ++n) {
      const int before = std::max(n - 1, 0), after = std::min(n + 1, kTimes - 1);
      rates_[i].push_back(std::log(growth[after] / growth[before]) /
                          ((after - before) * kTimeStep));
    }
    gains_[i] = std::move(history.gain);
  }
}

NeutrinoResponse::Curve NeutrinoResponse::gain(double a) const {
  return a < kFirstTime ? Curve({1, 1}) : at(gains_, a);
}

NeutrinoResponse::Curve NeutrinoResponse::extra_rate(double a) const {
  return a < kFirstTime ? Curve({0, 0}) : at(rates_, a);
}

NeutrinoResponse::Curve NeutrinoResponse::at(const Table& table, double a) {
  std::vector<double> values;
  for (const std::vector<double>& history : table)
    values.push_back(interpolated(history, std::log(a / kFirstTime) / kTimeStep));
  return Curve(std::move(values));
}

double NeutrinoResponse::Curve::operator()(double k) const {
  return interpolated(values_, std::log(k / kFirstWaveNumber) / kWaveNumberStep);
}

}  // namespace gpusim
