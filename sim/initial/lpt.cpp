// A lattice that Lagrangian perturbation theory has displaced.

#include <cmath>
#include <optional>

#include "kernels/initial/compact_lpt.hpp"
#include "kernels/initial/generate.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/neutrino_response.hpp"
#include "sim/initial/generator.hpp"

namespace gpusim {
namespace {

/// Works out the spectrum and the growth factors.
LptSpec make_lpt_spec(const GenerateConfig& config, const Generator::Target& target) {
  const Universe& universe = target.system.universe;
  const Scales& scales = target.system.scales;
  const LinearTheory& linear = target.linear;
  const double a = target.time;
  const Background background(*universe.cosmology);
  const Growth growth = background.growth(a);

  LptSpec spec;
  spec.per_side = static_cast<int>(config.per_side);
  spec.box = universe.box_size / scales.length;
  spec.seed = config.seed;
  spec.fixed = config.fixed;
  spec.paired = config.paired;

  const int largest = 3 * spec.highest_wave_number() * spec.highest_wave_number();
  for (const double variance : linear.variances(universe.box_size, a, largest)) {
    spec.amplitudes.push_back(static_cast<float>(std::sqrt(variance)));
  }

  const double second = config.order >= 2 ? -growth.second / (growth.first * growth.first) : 0;
  const double speed = a * a * universe.hubble_constant * background.expansion_rate(a) *
                       scales.length / scales.momentum;
  spec.position = {1, static_cast<float>(second)};
  spec.velocity = {static_cast<float>(speed * growth.first_rate),
                   static_cast<float>(speed * growth.second_rate * second)};
  if (linear.neutrinos) {
    const NeutrinoResponse::Curve rate = linear.neutrinos->extra_rate(a);
    const double fundamental = 2 * M_PI / (universe.box_size * linear.length_unit);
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

class DisplacedLattice final : public Generator {
 public:
  using Generator::Generator;

  [[nodiscard]] int lattice_side() const override { return static_cast<int>(keys_.per_side); }

  void generate(const Target& target, ParticleStore& particles) const override {
    if (particles.is_compact()) {
      return target.clock.time("generate", "lpt",
                               [&] { generate_compact(make_lpt_spec(keys_, target), particles); });
    }
    std::optional<LptGenerator> lpt;
    target.clock.time_on_host("setup", [&] {
      lpt.emplace(particles.device(), make_lpt_spec(keys_, target), target.system.ranks());
    });
    target.clock.time("generate", "lpt", [&] { lpt->generate(particles); });
  }

  [[nodiscard]] std::uint64_t device_bytes(const Ranks& ranks) const override {
    return LptGenerator::bytes_for(lattice_side(), keys_.order >= 2, ranks) +
           (keys_.order == 3 ? LptGenerator::third_order_bytes(lattice_side(), ranks) : 0);
  }
};

const GeneratorRegistration lpt_registration(GeneratorKind::lpt, generator_of<DisplacedLattice>);

}  // namespace

}  // namespace gpusim
