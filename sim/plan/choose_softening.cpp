#include "sim/plan/choose_softening.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "io/input/fault.hpp"
#include "kernels/physics/body.hpp"
#include "sim/plan/note_choice.hpp"

namespace gpusim {
namespace {

/// Infinite where the type does not say.
double softening_of_type(const TypeScales& type, const InputFacts& facts) {
  const Universe& universe = facts.universe;
  double length = type.dense_spacing > 0 ? kShareOfDenseSpacing * type.dense_spacing : INFINITY;
  if (!universe.isolated && type.light_mass > 0) {
    const double share = std::cbrt(type.light_mass / facts.labels->total_mass);
    length = std::min(length, kShareOfMeanSpacing * share * universe.box_size);
  }
  return length;
}

std::vector<double> softening_of_field(const InputFacts& facts) {
  const std::vector<TypeRange>& types = facts.labels->types;
  std::vector<TypeScales> scales = facts.type_scales;
  scales.resize(types.size(), {.light_mass = facts.lightest_mass});
  std::vector<double> lengths(types.size());
  std::ranges::transform(scales, lengths.begin(), [&](const TypeScales& type) {
    return three_digits(softening_of_type(type, facts));
  });
  const double least = std::ranges::min(lengths);
  if (!std::isfinite(least)) return {facts.universe.radius};  // They all lie in one place.
  // A pair takes the larger of its two, so such a type takes that of whatever it meets.
  std::ranges::replace(lengths, INFINITY, least);
  if (std::ranges::max(lengths) == least || types.size() > Softening::kMostRanges) return {least};
  std::vector<double> by_number(types.back().type + 1);
  for (std::size_t i = 0; i < types.size(); ++i) by_number[types[i].type] = lengths[i];
  return by_number;
}

/// The stars of a generated galaxy share the disc's softening, as far as that resolves the bulge.
/// Encounters soon wear down the bulge's cusp on scales far above its own spacing, so a smaller
/// one would only shorten the steps. Returns whether the bulge's was raised.
bool share_among_stars(const Config& config, std::vector<double>& by_type) {
  constexpr std::size_t kDisc = 2, kBulge = 3;
  if (!config.generate || !config.generate->bulge || by_type.size() <= kBulge) return false;
  const double shared = std::min(by_type[kDisc], three_digits(config.generate->bulge->radius / 10));
  if (shared <= by_type[kBulge]) return false;
  by_type[kBulge] = shared;
  return true;
}

}  // namespace

ChosenSoftening choose_softening(const Config& config, const InputFacts& facts, Remarks& remarks) {
  const GravityConfig& gravity = config.gravity;
  const bool has_pairs = gravity.has_tree() || gravity.method == GravityMethod::direct;
  if (!has_pairs || !gravity.softening.empty() || facts.lightest_mass == 0)
    return {gravity.softening};

  ChosenSoftening chosen{facts.recorded_softening};
  const char* why = "the run that wrote the input had it";
  const double span = *config.time.end - *config.time.start;
  if (!facts.few_bodies.empty()) {
    // A recorded one shows whether that run took them for point masses too.
    constexpr double kSameKind = 100;
    const double recorded = largest_softening(chosen.lengths, facts.labels->types);
    const bool has_host = !config.external.empty();
    const bool is_one = facts.labels->count == 1;
    if (recorded == 0 || is_one ||
        recorded < kSameKind * few_body_scales(facts, 0, has_host).softening) {
      chosen.few = few_body_scales(facts, span, has_host);
      FewBodyScales& few = *chosen.few;
      if (recorded > 0 && !is_one) {
        few.accuracy = three_digits(few.accuracy * few.softening / recorded);
        few.softening = recorded;
      } else if (!facts.type_scales.empty()) {
        const double least = std::min(few.softening, std::ranges::min(softening_of_field(facts)));
        few.accuracy = three_digits(few.accuracy * few.softening / least);
        few.softening = least;
        chosen.lengths = {least};
        why = "a few bodies hold most of the mass, and it is well below their closest approach";
      } else {
        chosen.lengths = {few.softening};
        why = is_one ? "one body has no pairs, and it only sets the steps"
                     : "so few bodies are point masses, and it is far below their closest approach";
      }
    }
  } else if (chosen.lengths.empty()) {
    chosen.lengths = softening_of_field(facts);
    why = facts.universe.isolated    ? "0.6 of each type's spacing, where it is densest"
          : facts.universe.cosmology ? "1/25 of each type's mean spacing"
                                     : "1/25 of each type's mean spacing, or less in dense clumps";
    if (share_among_stars(config, chosen.lengths))
      why =
          "0.6 of each type's spacing, where it is densest; the bulge's is raised towards the "
          "disc's";
  }
  const std::string values = fmt::format("{}", fmt::join(chosen.lengths, ", "));
  note_choice(remarks, "gravity.softening", chosen.lengths.size() > 1 ? '[' + values + ']' : values,
              why);
  return chosen;
}

void check_softening(const Config& config, const InputFacts& facts) {
  const GravityConfig& gravity = config.gravity;
  if (gravity.softening.empty() || config.time.integrator == Integrator::hermite) return;
  const Universe& universe = facts.universe;
  for (const TypeRange& range : facts.labels->types) {
    if (config.time.accuracy && gravity.softening_of(range.type) == 0) {
      refuse(
          "gravity.softening: it is 0 for type {}, and the leapfrog's adaptive steps are measured "
          "by it; give a softening, or time.steps. Hermite's steps take point masses, if all types "
          "are such, in an isolated run under direct sums",
          range.type);
    }
  }
  const double largest = largest_softening(gravity.softening, facts.labels->types);
  const double most = universe.box_size / (4 * Softening::kSplineRadius);
  if (!universe.isolated && largest > most) {
    refuse("gravity.softening: {} is too large for a periodic box of {}; the limit is {:.6g}",
           largest, universe.box_size, most);
  }
}

}  // namespace gpusim
