#include "sim/gravity/external_term.hpp"

#include <algorithm>
#include <map>

#include "kernels/potentials/host_field.hpp"
#include "kernels/potentials/host_work.hpp"
#include "sim/external/host_model.hpp"
#include "sim/external/potential_registration.hpp"

namespace gpusim {
namespace {

std::map<std::string, PotentialRegistration::Factory>& own_kinds() {
  static std::map<std::string, PotentialRegistration::Factory> factories;
  return factories;
}

/// The internal unit of speed. A propagator that runs backwards has a plan with its sign turned.
double directed_speed(const Plan& plan) {
  return std::abs(plan.scales.momentum) * (plan.config.time.runs_backwards() ? -1 : 1);
}

/// The sum of the [external.NAME] tables.
class ExternalTerm final : public ForceTerm {
 public:
  explicit ExternalTerm(const Plan& plan)
      : host_(plan.input->orbit.host),
        built_in_(host_->parts(kCentreSoftening * plan.universe.radius)),
        work_units_{plan.scales.length / plan.scales.momentum,
                    plan.scales.momentum * plan.scales.momentum} {
    for (const auto& [table, external] : plan.config.external) {
      if (!is_built_in(external))
        own_.push_back(
            {own_kinds().at(external.kind)(external, Subject(plan)), table, external.centre});
    }
  }

  [[nodiscard]] const char* name() const override { return "external"; }

  [[nodiscard]] ColumnSpecs columns() const override {
    return host_->tables().does_work ? ColumnSpecs{potentials::kHostWork} : ColumnSpecs{};
  }

  void accumulate(const ForceTargets& targets) override {
    if (!tables_ && !host_->tables().wrappers.empty()) {
      built_in_.front().tables =
          tables_.emplace(targets.particles->device(), host_->tables()).view();
    }
    for (const auto& part : built_in_) potentials::add_host_field(targets, part, work_units_);
    for (const OwnKind& own : own_) {
      const auto placed = host_->placement(own.table, targets.time);
      const std::array<double, 3> centre = placed ? std::to_array(placed->centre) : own.centre;
      const double scale = placed ? placed->scale : 1;
      if (scale == 0) continue;
      ForceTargets centred = targets;
      centred.origin = {targets.origin.x - centre[0], targets.origin.y - centre[1],
                        targets.origin.z - centre[2]};
      centred.acceleration /= scale;
      centred.potential /= scale;
      centred.frequency2 /= std::abs(scale);
      own.term->accumulate(centred);
    }
  }

 private:
  struct OwnKind {
    std::shared_ptr<ForceTerm> term;
    std::string table;
    std::array<double, 3> centre;
  };

  std::shared_ptr<const HostModel> host_;
  std::vector<potentials::Host<double>> built_in_;
  potentials::WorkUnits work_units_;
  std::optional<potentials::DeviceTables> tables_;
  std::vector<OwnKind> own_;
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
  const double softening = kCentreSoftening * plan.universe.radius / plan.scales.length;
  const auto parts = in_parts(in_units(plan.input->orbit.host->fixed(), plan.universe.origin,
                                       plan.scales.length, directed_speed(plan)),
                              softening);
  return parts.empty() ? potentials::Host<double>{.tiny = softening * softening} : parts.front();
}

potentials::TableSet host_tables(const Plan& plan) {
  return plan.input->orbit.host->tables_in(plan.universe.origin, plan.scales.length,
                                           directed_speed(plan));
}

bool are_all_external(const ForceTerms& terms) {
  return std::ranges::all_of(terms, [](const auto& term) {
    return dynamic_cast<const ExternalTerm*>(term.get()) != nullptr;
  });
}

}  // namespace gpusim
