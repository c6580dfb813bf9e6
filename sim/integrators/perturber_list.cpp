#include "sim/integrators/perturber_list.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace gpusim {

namespace {

/// As a fixed-point mass; infinite if no body is heavy.
float least_heavy_mass(const Plan& plan) {
  constexpr std::int64_t kFew = 64;  // So many bodies with mass are all heavy.
  constexpr double kStandsOut = 8;   // Else, one of so many times the mass of the crowd is.
  const std::vector<double>& masses = plan.labels->masses;
  const std::int64_t count = plan.labels->count;
  if (count <= kFew) return PerturberChoice::kAnyMass;
  if (masses.empty()) return INFINITY;
  std::vector<double> heaviest(std::min<std::int64_t>(count, PerturberChoice::kMostHeavy + 1));
  std::ranges::partial_sort_copy(masses, heaviest, std::greater{});
  const double crowd = heaviest[std::min<std::int64_t>(count / 2, PerturberChoice::kMostHeavy)];
  if (crowd == 0 || heaviest[kFew] == 0) return PerturberChoice::kAnyMass;
  // A little under, so that no rounding decides where one mass is just that multiple of another.
  const double least = 0.999 * kStandsOut * crowd;
  return heaviest.front() >= least ? static_cast<float>(least / plan.scales.mass_unit) : INFINITY;
}

}  // namespace

std::int64_t PerturberList::capacity() const {
  const Problem& problem = plan_.problem;
  const bool is_open = problem.method == Method::tree || problem.method == Method::direct;
  if (!is_open || !plan_.config.time.accuracy || problem.ranks.are_several()) return 0;
  return std::min<std::int64_t>(problem.count, PerturberChoice::kMost);
}

std::uint64_t PerturberList::bytes() const {
  return capacity() == 0 ? 0 : capacity() * sizeof(Perturber) + sizeof(std::uint32_t);
}

const Perturbers& PerturberList::of(const System& system) {
  if (list_.size() == capacity()) return perturbers_;
  Device& device = system.domain.workspace().device;
  list_ = {device, capacity()};
  count_ = {device, 1};
  device.clear(count_.data(), count_.bytes());

  const Problem& problem = plan_.problem;
  const auto total = static_cast<float>(plan_.labels->total_mass / plan_.scales.mass_unit);
  PerturberChoice choice{least_heavy_mass(plan_)};
  // Else the largest speed bounds every approach. In a host that would cost too much, and beside a
  // heavy body it changes too quickly.
  if (!choice.has_all_mass() && (choice.has_any() || !system.forces.terms().empty()))
    choice.sample_chance = PerturberChoice::kSample / total;
  perturbers_ = {.choice = choice,
                 .list = list_.data(),
                 .count = count_.data(),
                 .capacity = static_cast<std::uint32_t>(capacity()),
                 .masses = problem.masses,
                 .mass_unit = problem.pair_mass_per_unit(),
                 .total_mass = total * problem.pair_mass_per_unit(),
                 .per_radius = static_cast<float>(plan_.scales.length / plan_.universe.radius)};
  return perturbers_;
}

}  // namespace gpusim
