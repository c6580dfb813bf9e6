#pragma once

#include <cstdint>

#include "kernels/particles/readout.hpp"
#include "kernels/particles/step_rule.hpp"

// The perturbers are a few of an isolated system's particles, whose distance and relative speed
// bound the step of every other. The heavy ones are those that stand out from the rest. Any others
// are a sample by mass, and show how fast the matter around them moves.

namespace gpusim {

/// In internal units, with the pair force's masses.
struct Perturber {
  Vec3 position, remainder, velocity;
  float mass, softening_radius;
  float least_binding;  ///< An orbit about it keeps its energy to a share of at least this.
  std::uint32_t slot;
  Word asked_rate2;  ///< The bits of the largest that a lighter particle has with it.
  bool is_heavy;
};

struct PerturberChoice {
  static constexpr int kMostHeavy = 1024;
  static constexpr int kSample = 64;  ///< On average.
  static constexpr int kMost = kMostHeavy + 4 * kSample;
  static constexpr float kAnyMass = 0x1p-126F;

  float least_heavy = INFINITY;  ///< A fixed-point mass.
  float sample_chance = 0;       ///< For each unit of that.

  [[nodiscard]] bool has_any() const { return least_heavy < INFINITY || sample_chance > 0; }
  [[nodiscard]] bool has_all_mass() const { return least_heavy <= kAnyMass; }
};

struct Perturbers {
  PerturberChoice choice{};
  Perturber* list = nullptr;  ///< In no order. Null in a run that can have none.
  std::uint32_t* count = nullptr;
  std::uint32_t capacity = 0;

  MassSource masses{};
  float mass_unit = 0;   ///< A unit of fixed-point mass, for the pair force.
  float total_mass = 0;  ///< For the pair force.
  float per_radius = 0;  ///< Of the system.
};

/// The largest of each among the particles.
struct FastestEncounter {
  double rate2;  ///< With the perturbers, a partner or the host.
  double pull;   ///< Of the host, over the softening radius.
};

/// It lists the perturbers anew.
FastestEncounter fastest_encounter(const FoldScratch& fold_scratch, const ReadoutSource& source,
                                   Softening softening, const StepRule& rule,
                                   const Perturbers& perturbers);

}  // namespace gpusim
