// generate.kind = "galaxy": one galaxy, or two on an orbit, as rows of particles.

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/input/fault.hpp"
#include "io/input/particle_file.hpp"
#include "sim/initial/galaxy/galaxy.hpp"
#include "sim/initial/galaxy/surroundings.hpp"
#include "sim/initial/spheres.hpp"

namespace gpusim {
namespace {

/// The second galaxy has the first's densities and particle masses.
GenerateConfig second_galaxy(GenerateConfig keys) {
  const double ratio = keys.merger->mass_ratio;
  const auto shrink = [&](auto& part, const char* name) {
    if (!part) return;
    const auto count = static_cast<double>(part->count);
    part->count = std::llround(count * ratio);
    if (part->count == 0)
      refuse("generate.{0}.count: {1} leaves the second galaxy's {0} empty", name, count);
    part->mass *= static_cast<double>(part->count) / count;
    part->radius *= std::cbrt(ratio);
  };
  shrink(keys.halo, "halo");
  shrink(keys.disc, "disc");
  shrink(keys.bulge, "bulge");
  if (keys.disc) keys.disc->height *= std::cbrt(ratio);
  return keys;
}

std::vector<GenerateConfig> each_galaxy(const GenerateConfig& keys) {
  if (keys.merger) return {keys, second_galaxy(keys)};
  return {keys};
}

std::vector<Generator::Species> species_of(const GenerateConfig& galaxy) {
  std::vector<Generator::Species> all;
  const auto add = [&](int type, const auto& part) {
    if (part) all.push_back({{type, part->count}, part->mass / static_cast<double>(part->count)});
  };
  add(GalaxyPart::kHaloType, galaxy.halo);
  add(GalaxyPart::kDiscType, galaxy.disc);
  add(GalaxyPart::kBulgeType, galaxy.bulge);
  return all;
}

double mass_of(const GenerateConfig& galaxy) {
  double mass = 0;
  for (const auto& [rows, each] : species_of(galaxy))
    mass += each * static_cast<double>(rows.count);
  return mass;
}

class Galaxies final : public ParticleModel {
 public:
  Galaxies(const GenerateConfig& keys, double gravitational_constant, const RunForces& forces,
           Remarks& remarks);

  [[nodiscard]] Vector middle() const override { return middle_; }
  void centre() override;

  /// Spares centre() its pass over all particles, where only a sample of them is wanted.
  void leave_drift() { is_centred_ = true; }

  [[nodiscard]] Vector position(std::int64_t row) const override {
    const Block& block = block_of(row);
    return sum(block.place.centre, block.place.turned(own_position(block, row)));
  }
  [[nodiscard]] Vector velocity(std::int64_t row) const override {
    const Block& block = block_of(row);
    return sum(block.velocity, drawn_velocity(block, row));
  }

 private:
  /// The rows of one part of one galaxy.
  struct Block {
    TypeRange rows;
    std::unique_ptr<GalaxyPart> part;
    Placement place;
    Vector velocity;
    std::int64_t first = 0;
    std::uint64_t phase = 0;  ///< Of the sequence of its radii.
  };

  static Vector sum(const Vector& a, const Vector& b, double factor = 1) {
    return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
  }

  [[nodiscard]] const Block& block_of(std::int64_t row) const {
    return std::ranges::upper_bound(blocks_, row, {}, &Block::first)[-1];
  }
  [[nodiscard]] Vector own_position(const Block& block, std::int64_t row) const;
  [[nodiscard]] Vector drawn_velocity(const Block& block, std::int64_t row) const {
    RowRandom random(seed_, row, RowRandom::Use::velocity);
    return block.place.turned(block.part->draw_velocity(own_position(block, row), random));
  }

  std::uint64_t seed_;
  Vector middle_;
  std::vector<Block> blocks_;
  bool is_centred_ = false;
};

Galaxies::Galaxies(const GenerateConfig& keys, double gravitational_constant,
                   const RunForces& forces, Remarks& remarks)
    : seed_(keys.seed), middle_{keys.position[0], keys.position[1], keys.position[2]} {
  const std::vector<GenerateConfig> galaxies = each_galaxy(keys);
  for (std::size_t i = 0; i < galaxies.size(); ++i) {
    Vector centre = middle_, velocity{keys.velocity[0], keys.velocity[1], keys.velocity[2]};
    if (keys.merger) {
      const double both = mass_of(galaxies[0]) + mass_of(galaxies[1]);
      const double share = (i == 0 ? -1 : 1) * mass_of(galaxies[1 - i]) / both;
      centre[0] += share * keys.merger->separation;
      velocity = sum(velocity, kepler_velocity(*keys.merger, gravitational_constant * both), share);
      if (forces.has_self_gravity)
        check_tide(galaxies[i], galaxies[1 - i], keys.merger->separation, remarks);
    }
    const auto angle = [i](const std::vector<double>& list) { return list.empty() ? 0 : list[i]; };
    const auto place = Placement::tilted(centre, angle(keys.inclination), angle(keys.node_angle));
    auto parts = make_galaxy(galaxies[i], place, velocity, gravitational_constant, forces, remarks);
    for (std::size_t k = 0; const Generator::Species& species : species_of(galaxies[i]))
      blocks_.push_back({species.rows, std::move(parts[k++]), place, velocity});
  }
  std::ranges::stable_sort(blocks_, {}, [](const Block& block) { return block.rows.type; });
  for (std::int64_t first = 0; Block & block : blocks_) {
    block.first = std::exchange(first, first + block.rows.count);
    block.phase = static_cast<std::uint64_t>(
        RowRandom(seed_, block.first, RowRandom::Use::pair).uniform() * 0x1p64);
  }
}

/// Particles lie in opposite pairs, so that all parts have one centre, which is that of their mass
/// too. The pairs' radii hold shares of the mass that step by the golden ratio: any run of rows
/// then covers the profile evenly.
Galaxies::Vector Galaxies::own_position(const Block& block, std::int64_t row) const {
  constexpr std::uint64_t kGoldenStep = 0x9E3779B97F4A7C15;
  const std::int64_t index = row - block.first;
  const std::uint64_t turn = block.phase + static_cast<std::uint64_t>(index / 2) * kGoldenStep;
  const double mass = (static_cast<double>(turn >> 32U) + 0.5) * 0x1p-32;
  const bool is_single =
      index % 2 == 0 && index + 1 == block.rows.count;  // It must not lie far out.
  RowRandom random(seed_, row - index % 2, RowRandom::Use::position);
  return sum({}, block.part->draw_position(is_single ? mass / 2 : mass, random),
             index % 2 == 0 ? 1 : -1);
}

void Galaxies::centre() {
  if (std::exchange(is_centred_, true)) return;
  constexpr std::int64_t kPiece = 4096;  // Fixed pieces give the same sum on any threads.
  for (Block& block : blocks_) {
    const std::int64_t count = block.rows.count;
    std::vector<Vector> sums((count + kPiece - 1) / kPiece);
#pragma omp parallel for schedule(dynamic)
    for (std::int64_t piece = 0; piece < std::ssize(sums); ++piece) {
      Vector momentum{};
      for (std::int64_t i = piece * kPiece; i < std::min(count, (piece + 1) * kPiece); ++i)
        momentum = sum(momentum, drawn_velocity(block, block.first + i));
      sums[piece] = momentum;
    }
    for (const Vector& momentum : sums)
      block.velocity = sum(block.velocity, momentum, -1 / static_cast<double>(count));
  }
}

class GalaxyGenerator final : public Generator {
 public:
  using Generator::Generator;

  [[nodiscard]] bool needs_isolation() const override { return true; }

  [[nodiscard]] std::vector<Species> species() const override {
    double total = 0;
    for (const Species& part : species_of(keys_)) total += static_cast<double>(part.rows.count);
    check_particle_count(total, "generate: the counts of the galaxy's parts");
    std::vector<Species> all = species_of(keys_);
    if (!keys_.merger) return all;
    for (std::size_t k = 0; const Species& second : species_of(second_galaxy(keys_)))
      all[k++].rows.count += second.rows.count;
    return all;
  }

  [[nodiscard]] std::unique_ptr<ParticleModel> model(const Universe& universe) const override {
    Remarks unsaid;
    auto galaxies =
        std::make_unique<Galaxies>(keys_, universe.gravitational_constant, RunForces(), unsaid);
    if (keys_.equilibrium) galaxies->leave_drift();  // The run takes model_in_equilibrium().
    return galaxies;
  }
  [[nodiscard]] std::unique_ptr<ParticleModel> model_in_equilibrium(
      const Universe& universe, const RunForces& forces, Remarks& remarks) const override {
    return std::make_unique<Galaxies>(keys_, universe.gravitational_constant, forces, remarks);
  }
};

const GeneratorRegistration galaxy_registration(GeneratorKind::galaxy,
                                                generator_of<GalaxyGenerator>);

}  // namespace

}  // namespace gpusim
