#include <algorithm>
#include <array>
#include <vector>

#include "io/config/key_table.hpp"
#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "sim/plan/survey/neutrinos.hpp"
#include "sim/plan/survey/spectrum_checks.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

struct Parameter {
  std::string_view name;
  std::optional<double> CosmologyConfig::*key;
  double Cosmology::*value;
};

/// omega_lambda is last, because its default follows from the others.
constexpr auto parameters = std::to_array<Parameter>({
    {"omega_m", &CosmologyConfig::omega_m, &Cosmology::omega_m},
    {"omega_b", &CosmologyConfig::omega_b, &Cosmology::omega_b},
    {"h", &CosmologyConfig::h, &Cosmology::h},
    {"n_s", &CosmologyConfig::n_s, &Cosmology::n_s},
    {"sigma8", &CosmologyConfig::sigma8, &Cosmology::sigma8},
    {"w0", &CosmologyConfig::w0, &Cosmology::w0},
    {"wa", &CosmologyConfig::wa, &Cosmology::wa},
    {"t_cmb", &CosmologyConfig::t_cmb, &Cosmology::t_cmb},
    {"n_eff", &CosmologyConfig::n_eff, &Cosmology::n_eff},
    {"omega_lambda", &CosmologyConfig::omega_lambda, &Cosmology::omega_lambda},
});

/// The defaults serve a generator, but would misread a file.
void require_for_input(const CosmologyConfig& keys, const InputConfig& input) {
  if (!keys.omega_m) {
    refuse("cosmology.omega_m: missing; the run is comoving, and {} does not state it",
           input.file.string());
  }
  if (!keys.h && input.per_h == false) {
    refuse("cosmology.h: missing; the lengths and masses of {} are without h, and it states none",
           input.file.string());
  }
}

bool uses_table_as_given(const Config& config) {
  return config.generates_lpt() && config.generate->spectrum_table && !config.generate->normalise;
}

/// Whether the log should name the default of a parameter.
bool shapes_run(std::string_view name, const Config& config, const Cosmology& cosmology) {
  if (is_one_of(name, {"t_cmb", "n_eff"})) return cosmology.t_cmb > 0;
  if (name == "sigma8") return config.generates_lpt() && !uses_table_as_given(config);
  if (is_one_of(name, {"omega_b", "n_s"})) {
    return config.generates_lpt() && !config.generate->spectrum_table;
  }
  return true;
}

Cosmology fill_defaults(CosmologyConfig& keys, const Config& config, Remarks& remarks) {
  Cosmology cosmology;
  std::ranges::copy(keys.m_nu, cosmology.m_nu.begin());
  cosmology.sigma8_is_of_matter = keys.sigma8_of == Sigma8Of::matter;
  std::vector<std::string> defaults;
  for (const Parameter& parameter : parameters) {
    if (parameter.value == &Cosmology::omega_lambda) {
      cosmology.omega_lambda =
          1 - cosmology.omega_m - cosmology.omega_radiation() - cosmology.neutrinos(1).density;
    }
    std::optional<double>& key = keys.*parameter.key;
    const double value = key.value_or(cosmology.*parameter.value);
    if (!key && shapes_run(parameter.name, config, cosmology)) {
      defaults.push_back(fmt::format("{} = {:.9g}", parameter.name, value));
    }
    if (!config::is_in_range(fmt::format("cosmology.{}", parameter.name), value)) {
      refuse("cosmology.{}: the {} value {} makes no sense; give the right one", parameter.name,
             key ? "input's" : "default", value);
    }
    key = cosmology.*parameter.value = value;
  }
  if (!defaults.empty()) remarks.note("assumed: {}", listed(defaults));
  return cosmology;
}

}  // namespace

ResolvedCosmology resolve_cosmology(const Config& request, const FileFacts& stated, bool comoving,
                                    Remarks& remarks) {
  std::optional<InputConfig> input = request.input;
  if (!comoving) {
    if (request.generates_lpt())
      refuse("cosmology: missing; generate.kind = \"lpt\" needs this table");
    if (input && (input->per_h || input->velocity_convention)) {
      remarks.warn("input.per_h and input.velocity_convention have no effect in a static run");
    }
    return {input};
  }
  CosmologyConfig keys = request.cosmology.value_or(CosmologyConfig{});
  const CosmologyConfig of_file = stated_with_neutrinos(request, stated, remarks);
  if (!keys.sigma8_of) keys.sigma8_of = of_file.sigma8_of.value_or(Sigma8Of::particles);
  keys.m_nu = of_file.m_nu;
  for (const Parameter& parameter : parameters) {
    keys.*parameter.key = given_or_stated(keys.*parameter.key, of_file.*parameter.key,
                                          fmt::format("cosmology.{}", parameter.name), remarks);
  }
  if (input) {
    input = with_conventions(*input, stated, remarks);
    require_for_input(keys, *input);
  }
  keys = with_radiation(keys, stated, input.has_value(), remarks);
  if (!keys.t_cmb && table_implies_radiation(request)) {
    keys.t_cmb = kMeasuredTemperature;
    remarks.note("assumed: t_cmb = {}, since the table grows to today with radiation", *keys.t_cmb);
  }
  const Cosmology cosmology = fill_defaults(keys, request, remarks);
  if (request.generates_lpt() && cosmology.omega_b >= cosmology.omega_m) {
    refuse("cosmology.omega_b: {} must be less than omega_m, {}", cosmology.omega_b,
           cosmology.omega_m);
  }
  if (const double omega = cosmology.neutrinos(1).density;
      std::abs(cosmology.omega_curvature() + omega) < omega / 10 && !request.is_resumed) {
    refuse(
        "cosmology.omega_m: with omega_lambda it adds up to 1, so the neutrinos' {:.3g} would make "
        "space curved; it is baryons and cold dark matter alone, so lower it or "
        "cosmology.omega_lambda by that much",
        omega);
  }
  return {input, keys, cosmology};
}

}  // namespace gpusim
