#include "sim/model/parameters.hpp"

#include <algorithm>

#include "io/config/key_table.hpp"
#include "io/input/fault.hpp"
#include "io/text/words.hpp"

namespace gpusim::model {
namespace {

constexpr auto kParameters = std::to_array<Parameters::Parameter>({
    {"sigma8", &Cosmology::sigma8},
    {"omega_m", &Cosmology::omega_m},
    {"omega_b", &Cosmology::omega_b},
    {"h", &Cosmology::h},
    {"n_s", &Cosmology::n_s},
    {"w0", &Cosmology::w0},
    {"wa", &Cosmology::wa},
});

}  // namespace

Parameters::Parameters(const Plan& plan, bool is_flat)
    : own_(*plan.universe.cosmology), is_flat_(is_flat) {
  const GenerateConfig& generate = *plan.config.generate;
  for (const Parameter& parameter : kParameters) {
    const bool is_in_table = is_one_of(parameter.name, {"omega_b", "h", "n_s"}) ||
                             (parameter.name == "sigma8" && !generate.normalise);
    if (!generate.spectrum_table || !is_in_table) all_.push_back(parameter);
  }
}

const Parameters::Parameter& Parameters::find(std::string_view name) const {
  const auto found = std::ranges::find(all_, name, &Parameter::name);
  if (found != all_.end()) return *found;
  if (std::ranges::count(kParameters, name, &Parameter::name) > 0) {
    refuse("cosmology.{}: generate.spectrum is a table, which does not follow it{}", name,
           name == "sigma8" ? " unless generate.normalise = true" : "");
  }
  std::vector<std::string> names;
  for (const Parameter& parameter : all_) names.emplace_back(parameter.name);
  refuse("{}: a model has no such parameter; it has {}", name, listed(names));
}

Cosmology Parameters::completed(Cosmology cosmology) const {
  if (is_flat_) cosmology.omega_lambda = 1 - cosmology.omega_m - cosmology.omega_radiation();
  return cosmology;
}

Cosmology Parameters::with(const std::map<std::string, double>& changes) const {
  Cosmology cosmology = own_;
  for (const auto& [name, value] : changes) {
    cosmology.*find(name).value = value;
    if (!config::is_in_range("cosmology." + name, value))
      refuse("cosmology.{}: {} is out of range; `gpusim keys` gives the limits", name, value);
  }
  if (cosmology.omega_b >= cosmology.omega_m) {
    refuse("cosmology.omega_b: {} must be less than omega_m, {}", cosmology.omega_b,
           cosmology.omega_m);
  }
  return completed(cosmology);
}

Cosmology Parameters::shifted(Cosmology cosmology, const Parameter& parameter, double shift) const {
  cosmology.*parameter.value += shift;
  return completed(cosmology);
}

}  // namespace gpusim::model
