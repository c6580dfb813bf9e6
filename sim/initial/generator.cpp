#include "sim/initial/generator.hpp"

#include <map>
#include <stdexcept>

#include "io/input/particle_file.hpp"

namespace gpusim {
namespace {

std::map<GeneratorKind, GeneratorRegistration::Factory>& generator_factories() {
  static std::map<GeneratorKind, GeneratorRegistration::Factory> factories;
  return factories;
}

}  // namespace

std::unique_ptr<ParticleModel> Generator::model(const Universe& /*universe*/) const {
  throw std::logic_error("this generator makes no isolated system");
}

void Generator::generate(const Target& /*target*/, ParticleStore& /*particles*/) const {
  throw std::logic_error("this generator fills no periodic box");
}

std::int64_t Generator::count() const {
  const double side = lattice_side();
  double total = side > 0 ? side * side * side : static_cast<double>(keys_.count);
  for (const Species& each : species()) total += static_cast<double>(each.rows.count);
  check_particle_count(total, side > 0 ? "generate.per_side" : "generate.count");
  return static_cast<std::int64_t>(total);
}

Interval Generator::rows(const Ranks& ranks) const {
  const std::int64_t side = lattice_side();
  if (side == 0) return ranks.share(keys_.count);
  const Interval planes = ranks.share(side);
  return {planes.first * side * side, planes.count * side * side};
}

GeneratorRegistration::GeneratorRegistration(GeneratorKind kind, Factory make) {
  generator_factories()[kind] = make;
}

std::unique_ptr<Generator> make_generator(const GenerateConfig& keys) {
  return generator_factories().at(keys.kind)(keys);
}

}  // namespace gpusim
