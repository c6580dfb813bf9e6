#include "io/config/earlier_defaults.hpp"

#include <algorithm>
#include <cmath>

#include "io/config/consistency.hpp"
#include "io/config/key_table.hpp"
#include "io/text/words.hpp"
#include "io/universe.hpp"

namespace gpusim {
namespace {

using config::Key;
using config::KeyType;

bool is_other_choice(const Key& key, const Config& config, const Config& earlier) {
  if (key.accepts.type != KeyType::choice || key.may_change_on_resume || !key.is_chosen_in(config))
    return false;
  const config::Value is = key.value_in(config);
  const config::Value was = key.value_in(earlier);
  return !is.empty() && !was.empty() && is != was;
}

/// Keys that another key stands for, and those by which a finished run is continued.
bool is_spoken_for(const std::string& name, const Config& config, const Config& earlier) {
  // A run without steps chose nothing for them.
  const bool starts_now = earlier.time.steps == 0 && config.time.steps != 0;
  if (name == "gravity.method" || name == "time.integrator") return starts_now;
  if (name == "time.accuracy" && earlier.time.has_long_steps()) return false;
  if (name == "time.steps" || name == "time.accuracy")
    return config.time.steps || config.time.accuracy || earlier.time.steps == 0;
  if (name == "output.times") return config.output.times_from_redshifts;
  return name == "time.end" || name == "time.earlier_ends";
}

/// Whether the survey may choose the key from an input or a table, and the earlier run left it at
/// its default. It must then stay there, whatever this release would choose.
bool stays_at_default(const Key& key, const Config& config, const Config& earlier) {
  return is_one_of(key.full_name(), {"cosmology.t_cmb", "cosmology.m_nu", "cosmology.sigma8_of",
                                     "generate.spectrum_redshift"}) &&
         key.value_or_default_in(earlier) == key.value_or_default_in(config);
}

/// Only the user's omega_lambda curves the space of a generated run.
bool is_curved(const Config& written) {
  if (!written.cosmology) return false;
  const CosmologyConfig& keys = *written.cosmology;
  Cosmology cosmology;
  cosmology.omega_m = keys.omega_m.value_or(cosmology.omega_m);
  cosmology.omega_lambda = keys.omega_lambda.value_or(cosmology.omega_lambda);
  cosmology.h = keys.h.value_or(cosmology.h);
  cosmology.t_cmb = keys.t_cmb.value_or(cosmology.t_cmb);
  cosmology.n_eff = keys.n_eff.value_or(cosmology.n_eff);
  std::ranges::copy(keys.m_nu, cosmology.m_nu.begin());
  return std::abs(cosmology.omega_curvature()) > 1e-5;
}

}  // namespace

std::vector<std::string> given_cosmology(const Config& config) {
  std::vector<std::string> names = config.given_keys;
  std::erase_if(names, [&](const std::string& name) {
    return !name.starts_with("cosmology.") || !config.is_users_choice(name);
  });
  return names;
}

bool states_the_problem(const Key& key) {
  return (key.table == "generate" || key.table == "cosmology") && key.has_constant_default() &&
         !key.name.starts_with("check_") && key.full_name() != "generate.equilibrium";
}

std::vector<std::string> take_earlier_defaults(Config& config, const Config& earlier,
                                               bool has_state,
                                               const std::vector<std::string>& once_given) {
  const std::vector<Key>& keys = config::fixed_keys();
  const auto differs = [&](const Key& key) { return is_other_choice(key, config, earlier); };
  if (config.input.has_value() != earlier.input.has_value() || std::ranges::any_of(keys, differs)) {
    // So that the refusal names what the user changed, and not what another method would.
    if (config.gravity.method == GravityMethod::automatic)
      config.gravity.method = earlier.gravity.method;
    return {};
  }
  const bool takes_numbers = has_state || !config.input;
  if (takes_numbers && earlier.cosmology && !config.cosmology) config.cosmology.emplace();

  std::vector<std::string> departures;
  for (const Key& key : keys) {
    const KeyType type = key.accepts.type;
    if (key.may_change_on_resume || key.is_chosen_in(config) || !key.applies_to(config) ||
        !key.applies_to(earlier) || is_spoken_for(key.full_name(), config, earlier) ||
        (key.is_derived != nullptr && key.is_derived(config)) ||
        !(takes_numbers || key.full_name() == "time.accuracy" || type == KeyType::choice ||
          type == KeyType::boolean))
      continue;
    const bool is_deleted = key.full_name() == "cosmology.omega_lambda" && !config.input
                                ? is_curved(earlier)
                                : std::ranges::count(once_given, key.full_name()) > 0;
    if (is_deleted) continue;
    const config::Value was = key.member.get(earlier, key);
    const bool is_from_input = config.input && key.table == "cosmology";
    if (stays_at_default(key, config, earlier)) {
      if (!was.empty()) key.member.set(config, key, was);
      config.given_keys.push_back(key.full_name());
      config.kept_keys.push_back(key.full_name());
      continue;
    }
    if (was.empty() || (states_the_problem(key) && !is_from_input)) continue;
    const config::Value named = key.value_in(earlier);
    const bool is_planned =
        key.full_name() == "gravity.method" || key.full_name() == "time.integrator";
    if ((key.has_constant_default() || is_planned) && !is_from_input &&
        named != key.value_or_default_in(config))
      departures.push_back(key.full_name() + " = " + key.spelling(named));
    key.member.set(config, key, was);
    config.given_keys.push_back(key.full_name());
    config.kept_keys.push_back(key.full_name());
  }
  config::check_consistency(
      config, config::parse_document(to_toml(config), "the config with the earlier run's keys"));
  return departures;
}

}  // namespace gpusim
