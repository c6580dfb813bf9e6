#include "sim/setup/lpt_spec.hpp"

#include <cmath>

#include "io/cgs.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/eisenstein_hu.hpp"
#include "sim/cosmology/neutrino_response.hpp"
#include "sim/cosmology/sigma8.hpp"
#include "sim/setup/resolve_spectrum.hpp"

namespace gpusim {
namespace {

/// P(k) at z = 0, in Mpc/h.
using Spectrum = std::function<double(double)>;

Spectrum table_or_fit(const Setup& setup) {
  if (setup.config.generates_lpt() && setup.config.generate->spectrum_table) {
    auto table = setup.spectrum_table;
    if (Remarks unread; !table) {  // A Setup that resolve_setup did not make.
      table = std::make_shared<const TabulatedSpectrum>(load_spectrum_table(setup, unread));
    }
    return [table](double k) { return table->power(k); };
  }
  // An input may leave omega_b at a default that is too large for its omega_m.
  Cosmology cosmology = setup.universe.cosmology.value();
  if (cosmology.omega_b >= cosmology.omega_m) cosmology.omega_b = cosmology.omega_m / 6;
  return [fit = EisensteinHu(cosmology)](double k) { return fit.power(k); };
}

/// Both take growth for the same on all scales: a table since its own time, and the fit always.
Spectrum choose_spectrum(const Setup& setup) {
  Spectrum given = table_or_fit(setup);
  if (!setup.neutrinos) return given;
  const Config& config = setup.config;
  const bool is_table = config.generates_lpt() && config.generate->spectrum_table;
  const double since = is_table ? 1 / (1 + config.generate->spectrum_redshift) : 1e-4;
  Spectrum shape = [given, today = setup.neutrinos->extra_growth(1),
                    then = setup.neutrinos->extra_growth(since)](double k) {
    return given(k) * std::pow(today(k) / then(k), 2);
  };
  if (is_table && !config.generate->normalise) return shape;
  const double scale = sigma8_squared(given, 1e-3, 10) / sigma8_squared(shape, 1e-3, 10);
  return [shape, scale](double k) { return scale * shape(k); };
}

}  // namespace

std::function<double(double k)> neutrino_growth(const Setup& setup, double from, double to) {
  if (!setup.neutrinos) return [](double /*k*/) { return 1.0; };
  return
      [before = setup.neutrinos->extra_growth(from), after = setup.neutrinos->extra_growth(to),
       unit = length_unit_in_mpc(setup)](double k) { return after(k / unit) / before(k / unit); };
}

double length_unit_in_mpc(const Setup& setup) {
  const auto& units = setup.universe.units;
  return units ? units->length_cm / cgs::megaparsec : 1;
}

std::function<double(double k)> linear_spectrum_today(const Setup& setup) {
  return [power = choose_spectrum(setup), unit = length_unit_in_mpc(setup)](double k) {
    return power(k / unit) / (unit * unit * unit);
  };
}

std::vector<double> linear_variances(const Setup& setup, double a, int largest) {
  const Universe& universe = setup.universe;
  const Background background(*universe.cosmology);
  const double growth = background.growth(a).first / background.growth(1).first;
  const double box_mpc = universe.box_size * length_unit_in_mpc(setup);
  const double fundamental = 2 * M_PI / box_mpc;
  const Spectrum power = choose_spectrum(setup);
  const double scale = growth * growth / std::pow(box_mpc, 3);
  const auto extra = neutrino_growth(setup, 1, a);
  std::vector<double> variances(largest + 1);
#pragma omp parallel for if (largest > 4096)
  for (int squared = 1; squared <= largest; ++squared) {
    variances[squared] = scale * power(fundamental * std::sqrt(squared)) *
                         std::pow(extra(2 * M_PI / universe.box_size * std::sqrt(squared)), 2);
  }
  return variances;
}

LptSpec make_lpt_spec(const Setup& setup, const Scales& scales) {
  const GenerateConfig& config = *setup.config.generate;
  const Universe& universe = setup.universe;
  const double a = *setup.config.time.start;
  const Background background(*universe.cosmology);
  const Growth growth = background.growth(a);

  LptSpec spec;
  spec.per_side = static_cast<int>(config.per_side);
  spec.box = universe.box_size / scales.length;
  spec.seed = config.seed;
  spec.fixed = config.fixed;
  spec.paired = config.paired;

  const int largest = 3 * spec.highest_wave_number() * spec.highest_wave_number();
  for (const double variance : linear_variances(setup, a, largest)) {
    spec.amplitudes.push_back(static_cast<float>(std::sqrt(variance)));
  }

  const double second = config.order >= 2 ? -growth.second / (growth.first * growth.first) : 0;
  const double speed = a * a * universe.hubble_constant * background.expansion_rate(a) *
                       scales.length / scales.momentum;
  spec.position = {1, static_cast<float>(second)};
  spec.velocity = {static_cast<float>(speed * growth.first_rate),
                   static_cast<float>(speed * growth.second_rate * second)};
  if (setup.neutrinos) {
    const NeutrinoResponse::Curve rate = setup.neutrinos->extra_rate(a);
    const double fundamental = 2 * M_PI / (universe.box_size * length_unit_in_mpc(setup));
    for (int squared = 0; squared <= largest; ++squared) {
      spec.extra_velocity_amplitudes.push_back(static_cast<float>(
          speed * rate(fundamental * std::sqrt(squared)) * spec.amplitudes[squared]));
    }
  }
  if (config.order == 3) {
    const ThirdOrderGrowth third = background.third_order_growth(a);
    const auto weights = [&](const ThirdOrderGrowth::Terms& terms, double factor) {
      const double scale = factor / std::pow(growth.first, 3);
      return ThirdOrderWeights{static_cast<float>(scale * terms.determinant),
                               static_cast<float>(scale * terms.mixed),
                               static_cast<float>(scale * terms.curl)};
    };
    spec.third_position = weights(third.factors, 1);
    spec.third_velocity = weights(third.derivatives, speed);
  }
  return spec;
}

}  // namespace gpusim
