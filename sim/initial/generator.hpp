#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/config/config.hpp"
#include "io/input/remarks.hpp"
#include "kernels/particles/particle_store.hpp"
#include "sim/cosmology/linear_theory.hpp"
#include "sim/initial/run_forces.hpp"
#include "sim/system/particle_system.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

/// An isolated system that is made on the host, in double and in the run's units. A row's position
/// and velocity are functions of the config and the row alone.
class ParticleModel {
 public:
  using Vector = std::array<double, 3>;

  virtual ~ParticleModel() = default;

  /// Where its middle is meant to be.
  [[nodiscard]] virtual Vector middle() const = 0;

  /// Takes away any drift and offset that chance has given it. Only the first call does the work,
  /// which may visit every particle.
  virtual void centre() {}

  [[nodiscard]] virtual Vector position(std::int64_t row) const = 0;
  [[nodiscard]] virtual Vector velocity(std::int64_t row) const = 0;
};

/// One value of generate.kind, with the keys of a config. It makes an isolated system through
/// model(), and fills a periodic box on the device through generate().
class Generator {
 public:
  struct Target {
    const ParticleSystem& system;
    const LinearTheory& linear;
    double time;
    StageClock& clock;
  };

  /// Consecutive rows of one type, and the mass of each.
  struct Species {
    TypeRange rows;
    double mass = 0;
  };

  explicit Generator(GenerateConfig keys) : keys_(std::move(keys)) {}
  virtual ~Generator() = default;

  /// Along a side, if the particles start from a cubic lattice; else 0, and generate.count holds.
  [[nodiscard]] virtual int lattice_side() const { return 0; }

  /// Without one, the cosmology gives it, or else each particle has unit mass.
  [[nodiscard]] virtual std::optional<double> total_mass() const { return std::nullopt; }

  /// Empty where there are count() particles of type 1, which share total_mass().
  [[nodiscard]] virtual std::vector<Species> species() const { return {}; }

  [[nodiscard]] virtual bool needs_isolation() const { return false; }

  /// What the log should add to its seed.
  [[nodiscard]] virtual std::string details() const { return {}; }

  /// Throws InputError if the keys give no such system.
  [[nodiscard]] virtual std::unique_ptr<ParticleModel> model(const Universe& universe) const;

  /// The same positions, with velocities that are in equilibrium under a run's forces. Null if
  /// those of model() serve. Why there is no equilibrium goes to the remarks' doubts.
  [[nodiscard]] virtual std::unique_ptr<ParticleModel> model_in_equilibrium(
      const Universe& /*universe*/, const RunForces& /*forces*/, Remarks& /*remarks*/) const {
    return nullptr;
  }

  /// Fills `particles` with rows(). It is collective.
  virtual void generate(const Target& target, ParticleStore& particles) const;

  /// What generate() allocates on the device.
  [[nodiscard]] virtual std::uint64_t device_bytes(const Ranks& /*ranks*/) const { return 0; }

  /// Throws InputError if it is past the limit.
  [[nodiscard]] std::int64_t count() const;

  /// Those that a rank makes: whole planes of a lattice.
  [[nodiscard]] Interval rows(const Ranks& ranks) const;

 protected:
  GenerateConfig keys_;
};

/// Define one at namespace scope to give a value of generate.kind its generator.
struct GeneratorRegistration {
  using Factory = std::unique_ptr<Generator> (*)(const GenerateConfig&);
  GeneratorRegistration(GeneratorKind kind, Factory make);
};

template <class Kind>
std::unique_ptr<Generator> generator_of(const GenerateConfig& keys) {
  return std::make_unique<Kind>(keys);
}

std::unique_ptr<Generator> make_generator(const GenerateConfig& keys);

}  // namespace gpusim
