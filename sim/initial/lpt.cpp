// A lattice that Lagrangian perturbation theory has displaced.

#include <optional>

#include "kernels/initial/compact_lpt.hpp"
#include "sim/initial/lpt_spec.hpp"

namespace gpusim {
namespace {

class DisplacedLattice final : public Generator {
 public:
  using Generator::Generator;

  [[nodiscard]] int lattice_side() const override { return static_cast<int>(keys_.per_side); }

  void generate(const Target& target, ParticleStore& particles) const override {
    if (particles.is_compact()) {
      return target.clock.time("generate", "lpt", [&] {
        generate_compact(make_lpt_spec(keys_, target, target.system.universe.box_size), particles);
      });
    }
    std::optional<LptGenerator> lpt;
    target.clock.time_on_host("setup", [&] {
      lpt.emplace(particles.device(), make_lpt_spec(keys_, target, target.system.universe.box_size),
                  target.system.ranks());
    });
    target.clock.time("generate", "lpt", [&] { lpt->generate(particles); });
  }

  [[nodiscard]] std::uint64_t device_bytes(const Ranks& ranks) const override {
    return LptGenerator::bytes_for(lattice_side(), keys_.order >= 2, ranks) +
           make_noise_spec(keys_).bytes_for(lattice_side(), ranks) +
           (keys_.order == 3 ? LptGenerator::third_order_bytes(lattice_side(), ranks) : 0);
  }
};

const GeneratorRegistration lpt_registration(GeneratorKind::lpt, generator_of<DisplacedLattice>);

}  // namespace

}  // namespace gpusim
