#include "kernels/backend/fold.cuh"
#include "kernels/particles/perturbers.cuh"

namespace gpusim {
namespace {

/// A mesh's force is left out: no encounter is close under it.
struct AfterSharedKick {
  AnyView particles;
  ForceField forces;
  float kick;

  GPUSIM_HD Vec3 operator()(std::int64_t slot) const {
    const Row row = particles[Field::row][slot];
    Vec3 velocity = particles.velocity(slot);
    if (forces.accelerations != nullptr)
      velocity = multiply_add(kick, forces.accelerations[row].force, velocity);
    if (forces.fast_terms != nullptr)
      velocity = multiply_add(kick, forces.fast_terms[row].force, velocity);
    return velocity;
  }
};

struct EncounterTerms {
  Encounters encounters;
  AfterSharedKick kicked;
  StepRule rule;

  GPUSIM_HD std::array<double, 2> operator()(std::int64_t slot) const {
    const ForceField& forces = kicked.forces;
    const Row row = kicked.particles[Field::row][slot];
    const float radius = encounters.softening.softening_radius(row);
    const Vec3 velocity = kicked(slot);
    double rate2 = rule.host_rate2(forces, row, velocity);
    if (encounters.perturbers.list != nullptr) {
      const Vec3 force = forces.accelerations[row].force;
      rate2 = fmax(rate2, encounters.seen_by(rule, slot, velocity, force, false).rate2);
    }
    return {rate2,
            forces.fast_terms == nullptr ? 0 : strength_of(forces.fast_terms[row].force) / radius};
  }
};

}  // namespace

FastestEncounter fastest_encounter(const FoldScratch& fold_scratch, const ReadoutSource& source,
                                   Softening softening, const StepRule& rule,
                                   const Perturbers& perturbers) {
  const ParticleStore& particles = *source.particles;
  softening.global_indices = particles.global_indices();
  const Encounters encounters{particles.view(), softening, perturbers, rule.gravity};
  const AfterSharedKick kicked{particles.view(), source.forces, source.kick};
  list_perturbers(particles, encounters, kicked);
  return std::bit_cast<FastestEncounter>(largest_magnitudes(
      fold_scratch, particles.count(), EncounterTerms{encounters, kicked, rule}));
}

}  // namespace gpusim
