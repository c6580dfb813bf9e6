#include "sim/gravity/force_term.hpp"

#include <map>
#include <string>

namespace gpusim {

namespace {

std::map<std::string, ForceTermRegistration::Factory>& registered_terms() {
  static std::map<std::string, ForceTermRegistration::Factory> factories;
  return factories;
}

}  // namespace

ColumnSpecs ForceTerm::columns() const { return {}; }

ForceTermRegistration::ForceTermRegistration(const char* name, Factory make) {
  registered_terms()[name] = make;
}

ForceTerms make_force_terms(const Plan& plan) {
  ForceTerms terms;
  for (const auto& [name, make] : registered_terms()) {
    if (auto term = make(plan)) terms.push_back(std::move(term));
  }
  return terms;
}

}  // namespace gpusim
