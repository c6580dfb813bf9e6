#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "sim/plan/choose_method.hpp"
#include "sim/plan/survey/field.hpp"
#include "sim/plan/survey/neutrinos.hpp"
#include "sim/plan/survey/stages.hpp"
#include "sim/system/scales.hpp"

namespace gpusim {
namespace {

/// The lightest mass above 0 and the heaviest, over all ranks.
std::pair<double, double> mass_range(const ParticleLabels& labels, const Ranks& ranks) {
  double lightest = labels.masses.empty() ? labels.common_mass : labels.total_mass;
  double heaviest = labels.masses.empty() ? labels.common_mass : 0;
  for (const double mass : labels.masses) {
    if (mass > 0) lightest = std::min(lightest, mass);
    heaviest = std::max(heaviest, mass);
  }
  return {std::ranges::min(ranks.join(std::vector{lightest})),
          std::ranges::max(ranks.join(std::vector{heaviest}))};
}

/// A mean particle is 2^20 units of fixed-point mass, so that a cell holds 4,096 of them without a
/// carry. Where there are only a few, whose own forces must cancel against weak ones, the unit is
/// finer.
double fixed_mass_of_mean_particle(std::int64_t count) {
  const int count_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
  return std::exp2(std::clamp(31 - count_bits, 20, 28));
}

FixedMasses sum_fixed_masses(const ParticleLabels& labels, const Ranks& ranks) {
  const double mean =
      labels.masses.empty()
          ? labels.common_mass
          : nearest_power_of_two(labels.total_mass / static_cast<double>(labels.count));
  const double unit = mean / fixed_mass_of_mean_particle(labels.count);
  const auto total = [&](bool is_rounded) -> std::uint64_t {
    const Scales scales{.mass_unit = unit, .has_integer_masses = is_rounded};
    if (labels.masses.empty())
      return static_cast<std::uint64_t>(scales.fixed_mass(labels.common_mass)) * labels.count;
    std::uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (const double mass : labels.masses)
      sum += static_cast<std::uint64_t>(scales.fixed_mass(mass));
    return ranks.sum(sum);
  };
  return {unit, total(true), total(false)};
}

double typical_speed(const Config& request, const InputFacts& facts) {
  const Universe& universe = facts.universe;
  if (request.gravity.method == GravityMethod::none && facts.orbit.speed > 0)
    return facts.orbit.speed;
  return std::sqrt(universe.gravitational_constant * facts.labels->total_mass /
                   (universe.isolated ? universe.radius : universe.box_size));
}

}  // namespace

InputFacts survey_input(const Config& given, const Input& input, const Log& log) {
  if (!given.ambiguous_unit.empty() && !given.is_resumed)
    throw InputError(given.ambiguous_unit + ": mpc is ambiguous; write Mpc, or milliparsec");
  const Config request = with_isolated_method(given, input.facts);
  InputFacts facts = input.facts;
  Universe& universe = facts.universe;
  check_field(request, facts, log);
  Masses masses = read_labels(request, input, log);
  facts.labels = std::make_shared<const ParticleLabels>(std::move(masses.labels));
  facts.has_other_spectrum = masses.vetted.has_other_spectrum;
  if (const std::optional<ResolvedUnits>& units = masses.vetted.other_units) {
    facts.keys.units = units->keys;
    universe = units->applied_to(universe);
    facts.linear.length_unit = length_unit_in_mpc(universe);
  }
  check_neutrino_share(request, universe, facts.labels->total_mass);
  if (request.output.halos) {
    const auto source = input.particles.open(universe);
    facts.halo_linking = find_halo_linking(
        {*facts.labels, facts.ranks, universe.box_size, source.get()}, request.output, log);
  }
  std::tie(facts.lightest_mass, facts.heaviest_mass) = mass_range(*facts.labels, facts.ranks);
  facts.massive_count =
      facts.labels->count - facts.ranks.sum(std::ranges::count(facts.labels->masses, 0.0));
  facts.fixed_masses = sum_fixed_masses(*facts.labels, facts.ranks);
  facts.typical_speed = typical_speed(request, facts);
  facts.motion = measure_motion(request, facts, input.particles);
  facts.extent = measure_extent(facts, input.particles);
  return with_resolution(std::move(facts), request, input.particles);
}

}  // namespace gpusim
