#pragma once

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/particles/perturbers.hpp"

namespace gpusim {

/// The particles' encounters with the perturbers.
struct Encounters {
  AnyView particles;
  Softening softening;
  Perturbers perturbers;
  float gravity;  ///< As in StepRule.

  [[nodiscard]] GPUSIM_HD float mass(std::int64_t slot) const {
    return perturbers.masses.of(particles, slot) * perturbers.mass_unit;
  }

  [[nodiscard]] GPUSIM_HD bool is_heavy(std::int64_t slot) const {
    return perturbers.list != nullptr &&
           perturbers.masses.of(particles, slot) >= perturbers.choice.least_heavy;
  }

  /// Multiples of the golden ratio spread the sample evenly over the rows.
  [[nodiscard]] GPUSIM_HD bool is_sampled(std::int64_t slot) const {
    const Word turn = particles[Field::row][slot] * 0x9E3779B9U;
    return static_cast<float>(turn) * 0x1p-32F <
           perturbers.masses.of(particles, slot) * perturbers.choice.sample_chance;
  }

  [[nodiscard]] GPUSIM_HD std::uint32_t count() const {
    return *perturbers.count < perturbers.capacity ? *perturbers.count : perturbers.capacity;
  }

  /// A share of the binding energy at its Hill radius.
  [[nodiscard]] GPUSIM_HD float least_binding(float own_mass) const {
    const float rest = greater(perturbers.total_mass - own_mass, 1e-7F * perturbers.total_mass);
    const float root = cbrtf(own_mass);
    return 0.3F * gravity * cbrtf(rest) * root * root * perturbers.per_radius;
  }

  [[nodiscard]] GPUSIM_HD Perturber as_perturber(std::int64_t slot, const Vec3& velocity) const {
    const bool heavy = is_heavy(slot);
    return {particles.position(slot),
            particles.remainder(slot),
            velocity,
            mass(slot),
            softening.softening_radius(particles[Field::row][slot]),
            heavy ? least_binding(mass(slot)) : 0,
            static_cast<std::uint32_t>(slot),
            0,
            heavy};
  }

  struct Seen {
    double rate2;   ///< The largest.
    bool is_orbit;  ///< One body rules the particle's motion.
  };

  /// For one particle, on which the others exert that force. If it `asks`, each heavy body is told
  /// its own rate: both of a pair need the same steps.
  [[nodiscard]] GPUSIM_HD Seen seen_by(const StepRule& rule, std::int64_t slot,
                                       const Vec3& velocity, const Vec3& force, bool asks) const {
    const std::uint32_t listed = count();
    const Perturber own = as_perturber(slot, velocity);
    const double strength = strength_of(force);
    // The mass that one of the sample stands for would exert more than that force from any nearer.
    const float nearest2 =
        greater(perturbers.total_mass / (PerturberChoice::kSample * static_cast<float>(strength)),
                own.softening_radius * own.softening_radius);
    const auto half_strength = static_cast<float>(strength / 2);
    float most = 0;
    bool is_orbit = perturbers.choice.least_heavy <= PerturberChoice::kAnyMass;
    for (std::uint32_t i = 0; i < listed; ++i) {
      Perturber& other = perturbers.list[i];
      if (other.slot == own.slot) continue;
      const float distance2 = squared_length(
          multiply_add(1, other.position - own.position, other.remainder - own.remainder));
      const float speed2 = squared_length(other.velocity - own.velocity);
      if (!other.is_heavy) {
        most = greater(speed2 / greater(distance2, nearest2), most);
        continue;
      }
      const float of_pair = pair_rate2(own, other, distance2, speed2);
      most = greater(of_pair, most);
      is_orbit = is_orbit || other.mass > half_strength * distance2;
      if (asks) atomic_raise(other.asked_rate2, as_word(of_pair));
    }
    const double of_binary = rule.binary_rate2(strength, own.mass, own.softening_radius);
    return {fmax(double{most}, of_binary),
            is_orbit ||
                rule.by_rate * of_binary > rule.by_acceleration * strength / own.softening_radius};
  }

 private:
  /// A step's error of energy is a share of the depth of the potential. So the deeper that is
  /// beside the orbit's own energy, the shorter are the steps.
  [[nodiscard]] GPUSIM_HD float pair_rate2(const Perturber& a, const Perturber& b, float distance2,
                                           float speed2) const {
    const float radius = greater(a.softening_radius, b.softening_radius);
    const float r2 = distance2 + softening.squared_offset(radius);
    const bool is_in_spline = !softening.is_plummer && r2 < radius * radius;
    const float depth =
        gravity * (a.mass + b.mass) *
        (is_in_spline ? spline_terms<Range::whole>(r2, radius).depth : inverse_root(r2));
    const float energy = fabsf(speed2 / 2 - depth) + greater(a.least_binding, b.least_binding);
    const float core2 = softening.is_plummer ? 0 : radius * radius / 8;
    return (speed2 + kOrbitStrictness * depth * greater(depth / energy, 1)) / (r2 + core2);
  }

  /// The bits of floats that are not negative order as they do.
  GPUSIM_HD static void atomic_raise(Word& word, Word value) {
#ifdef __CUDA_ARCH__
    if (value > *static_cast<volatile Word*>(&word)) atomicMax(&word, value);
#else
    Word found = __atomic_load_n(&word, __ATOMIC_RELAXED);
    while (value > found && !__atomic_compare_exchange_n(&word, &found, value, true,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
#endif
  }
};

template <class Velocity>
struct ListPerturber {
  Encounters encounters;
  Velocity velocity;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (!encounters.is_heavy(slot) && !encounters.is_sampled(slot)) return;
    const Perturbers& perturbers = encounters.perturbers;
    const std::uint32_t place = atomic_add(*perturbers.count, 1);
    if (place < perturbers.capacity)
      perturbers.list[place] = encounters.as_perturber(slot, velocity(slot));
  }
};

/// velocity(slot) is at the time of the positions, as nearly as the forces are known.
template <class Velocity>
void list_perturbers(const ParticleStore& particles, const Encounters& encounters,
                     const Velocity& velocity) {
  if (!encounters.perturbers.choice.has_any()) return;
  particles.device().clear(encounters.perturbers.count, sizeof(std::uint32_t));
  for_each(particles.device(), particles.count(), ListPerturber<Velocity>{encounters, velocity});
}

}  // namespace gpusim
