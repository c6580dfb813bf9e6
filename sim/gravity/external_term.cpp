#include "sim/gravity/external_term.hpp"

#include <algorithm>
#include <map>

#include "kernels/potentials/host_field.hpp"
#include "sim/external/host.hpp"
#include "sim/external/potential_registration.hpp"

namespace gpusim {
namespace {

std::map<std::string, PotentialRegistration::Factory>& own_kinds() {
  static std::map<std::string, PotentialRegistration::Factory> factories;
  return factories;
}

/// The sum of the [external.NAME] tables.
class ExternalTerm final : public ForceTerm {
 public:
  explicit ExternalTerm(const Plan& plan)
      : built_in_(in_parts(host_components(plan.config.external, plan.universe),
                           kCentreSoftening * plan.universe.radius)) {
    for (const auto& [table, external] : plan.config.external) {
      if (!is_built_in(external))
        own_.emplace_back(own_kinds().at(external.kind)(external, Subject(plan)), external.centre);
    }
  }

  [[nodiscard]] const char* name() const override { return "external"; }

  void accumulate(const ForceTargets& targets) override {
    for (const auto& part : built_in_) potentials::add_host_field(targets, part);
    for (const auto& [term, centre] : own_) {
      ForceTargets centred = targets;
      centred.origin = {targets.origin.x - centre[0], targets.origin.y - centre[1],
                        targets.origin.z - centre[2]};
      term->accumulate(centred);
    }
  }

 private:
  std::vector<potentials::Host<double>> built_in_;
  std::vector<std::pair<std::shared_ptr<ForceTerm>, std::array<double, 3>>> own_;
};

const ForceTermRegistration external_term_registration(
    "external", [](const Plan& plan) -> std::shared_ptr<ForceTerm> {
      return plan.config.external.empty() ? nullptr : std::make_shared<ExternalTerm>(plan);
    });

}  // namespace

PotentialRegistration::PotentialRegistration(const ExternalKind& kind, Factory make) {
  external_kinds()[kind.name] = kind;
  own_kinds()[kind.name] = make;
}

std::optional<potentials::Host<double>> host_in_one_part(const Plan& plan) {
  if (!fits_one_part(plan.config.external, plan.universe)) return std::nullopt;
  Components components = in_units(host_components(plan.config.external, plan.universe),
                                   plan.universe.origin, plan.scales.length, plan.scales.momentum);
  if (plan.config.time.runs_backwards()) {
    for (auto& component : components) component.pattern_speed *= -1;
  }
  const auto parts =
      in_parts(components, kCentreSoftening * plan.universe.radius / plan.scales.length);
  return parts.empty() ? potentials::Host<double>{} : parts.front();
}

bool are_all_external(const ForceTerms& terms) {
  return std::ranges::all_of(terms, [](const auto& term) {
    return dynamic_cast<const ExternalTerm*>(term.get()) != nullptr;
  });
}

}  // namespace gpusim
