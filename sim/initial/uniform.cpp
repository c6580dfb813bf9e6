// Particles at rest, at random places in a cube.

#include "kernels/initial/generate.hpp"
#include "sim/initial/generator.hpp"
#include "sim/initial/row_random.hpp"

namespace gpusim {
namespace {

class Cube final : public ParticleModel {
 public:
  Cube(std::uint64_t seed, double side) : seed_(seed), side_(side) {}

  [[nodiscard]] Vector middle() const override { return {side_ / 2, side_ / 2, side_ / 2}; }
  [[nodiscard]] Vector velocity(std::int64_t /*row*/) const override { return {}; }
  [[nodiscard]] Vector position(std::int64_t row) const override {
    RowRandom random(seed_, row, RowRandom::Use::position);
    return {side_ * random.uniform(), side_ * random.uniform(), side_ * random.uniform()};
  }

 private:
  std::uint64_t seed_;
  double side_;
};

class Uniform final : public Generator {
 public:
  using Generator::Generator;

  [[nodiscard]] std::unique_ptr<ParticleModel> model(const Universe& universe) const override {
    return std::make_unique<Cube>(keys_.seed, universe.box_size);
  }

  void generate(const Target& target, ParticleStore& particles) const override {
    target.clock.time("generate", "uniform", [&] {
      generate_uniform(particles, target.system.problem.mesh, keys_.seed,
                       target.system.io_rows().first);
    });
  }
};

const GeneratorRegistration uniform_registration(GeneratorKind::uniform, generator_of<Uniform>);

}  // namespace

}  // namespace gpusim
