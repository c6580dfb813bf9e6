#pragma once

#include <memory>

#include "gpusim/force.hpp"
#include "kernels/gravity/force_targets.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// Define one at namespace scope to add a term to every run whose config asks for it. For any other
/// run, `make` returns null. It is also called to plan a run, and may not allocate on a device.
struct ForceTermRegistration {
  using Factory = std::shared_ptr<ForceTerm> (*)(const Plan&);
  ForceTermRegistration(const char* name, Factory make);
};

/// In the order of their names.
ForceTerms make_force_terms(const Plan& plan);

}  // namespace gpusim
