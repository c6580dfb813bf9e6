#include "sim/initial/lpt_spec.hpp"

#include <cmath>
#include <fstream>
#include <iterator>

#include "io/checkpoint/checkpoint_file.hpp"
#include "io/input/noise_cube.hpp"
#include "kernels/physics/shuffle.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/neutrino_response.hpp"
#include "sim/cosmology/primordial.hpp"

namespace gpusim {

LptSpec make_lpt_spec(const GenerateConfig& config, const Generator::Target& target, double box) {
  const Universe& universe = target.system.universe;
  const Scales& scales = target.system.scales;
  const LinearTheory& linear = target.linear;
  const double a = target.time;
  const Background background(*universe.cosmology);
  const Growth growth = background.growth(a);

  LptSpec spec;
  spec.per_side = static_cast<int>(config.per_side);
  spec.box = box / scales.length;
  spec.seed = config.seed;
  spec.fixed = config.fixed;
  spec.paired = config.paired;

  const int largest = 3 * spec.highest_wave_number() * spec.highest_wave_number();
  for (const double variance : linear.variances(box, a, largest)) {
    spec.amplitudes.push_back(static_cast<float>(std::sqrt(variance)));
  }
  spec.noise = make_noise_spec(config);
  if (config.f_nl != 0)
    spec.noise.potential_amplitudes = potential_amplitudes(linear, box, largest);

  const double second = config.order >= 2 ? -growth.second / (growth.first * growth.first) : 0;
  const double speed = a * a * universe.hubble_constant * background.expansion_rate(a) *
                       scales.length / scales.momentum;
  spec.position = {1, static_cast<float>(second)};
  spec.velocity = {static_cast<float>(speed * growth.first_rate),
                   static_cast<float>(speed * growth.second_rate * second)};
  if (linear.neutrinos) {
    const NeutrinoResponse::Curve rate = linear.neutrinos->extra_rate(a);
    const double fundamental = 2 * M_PI / (box * linear.length_unit);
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

NoiseSpec make_noise_spec(const GenerateConfig& config) {
  NoiseSpec spec{.f_nl = static_cast<float>(config.f_nl)};
  if (!config.noise) return spec;
  const auto cube = std::make_shared<const NoiseCube>(config);
  spec.side = cube->side();
  spec.read = std::bind_front(&NoiseCube::read, cube);
  return spec;
}

std::uint64_t hash_field_files(const GenerateConfig& config, const Ranks& ranks) {
  std::uint64_t of_noise = 0;
  if (config.noise) {
    const NoiseCube cube(config);
    const Interval planes = ranks.share(cube.side());
    const std::vector<float> values = cube.read(planes, cube.side());
    const std::int64_t size = std::int64_t{cube.side()} * cube.side();
    for (std::int64_t plane = 0; plane < planes.count; ++plane) {
      of_noise += scramble(scramble(planes.first + plane) +
                           checksum(&values[plane * size], size * sizeof(float)));
    }
    of_noise = ranks.sum(of_noise);
  }
  if (!config.spectrum_table) return of_noise;
  std::ifstream table(*config.spectrum_table, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(table), {});
  return of_noise + checksum(text.data(), text.size());
}

}  // namespace gpusim
