#include <algorithm>

#include "io/config/config.hpp"
#include "io/config/consistency.hpp"
#include "io/config/key_table.hpp"
#include "io/config/plugin_choices.hpp"
#include "io/config/read_keys.hpp"
#include "io/config/sweep.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

using config::Document;

const std::string kArrays = "arrays";

void stand_in_for_arrays(Document& document) {
  for (const char* source : {"generate", "input.file"}) {
    if (document.tables.contains(source) || document.entries.contains(source)) {
      document.fail(source, "the particles are given as arrays; leave this out");
    }
  }
  document.tables.emplace("input", document.name);
  document.entries["input.file"] = {{{kArrays, kArrays}}, false, document.name, {}};
}

Config checked_config(Document document, const PipelineChoices& choices, bool has_own_particles) {
  const bool has_sweep = !config::take_sweep(document).empty();
  if (has_own_particles) stand_in_for_arrays(document);
  Config result = config::read_keys(document, choices);
  config::check_consistency(result, document);
  if (has_own_particles) result.input->file = kArrays;
  result.has_sweep = has_sweep;
  return result;
}

Config config_of_file(const std::filesystem::path& file, const Document& document,
                      const PipelineChoices& choices, bool has_own_particles) {
  Config result = checked_config(document, choices, has_own_particles);
  result.source_files = {std::filesystem::absolute(file)};
  return result;
}

/// Takes each key of [pipeline] that is not in the table for a stage, and its value for a variant.
PipelineChoices written_choices(const Document& document) {
  constexpr std::string_view prefix = "pipeline.";
  PipelineChoices choices;
  for (const auto& [key, entry] : document.entries) {
    if (!key.starts_with(prefix) || entry.is_list) continue;
    const auto* variant = std::get_if<std::string>(&entry.items.front().value);
    if (variant != nullptr &&
        std::ranges::count(config::fixed_keys(), key, &config::Key::full_name) == 0) {
      choices[key.substr(prefix.size())] = {lower_case(*variant)};
    }
  }
  return choices;
}

}  // namespace

bool Config::gives(std::string_view key) const { return std::ranges::count(given_keys, key) > 0; }

bool Config::is_users_choice(std::string_view key) const {
  const auto is_chosen = [&](const config::Key& row) {
    return row.full_name() == key && row.applies_to(*this) && row.is_chosen_in(*this);
  };
  return std::ranges::count(kept_keys, key) == 0 &&
         std::ranges::any_of(config::fixed_keys(), is_chosen);
}

Config load_config(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                   const PipelineChoices& choices, bool has_own_particles) {
  return config_of_file(file, config::read_document(file, overrides), choices, has_own_particles);
}

Config load_config_with_plugins(const std::filesystem::path& file,
                                const std::vector<std::string>& overrides,
                                const ChoicesWith& choices) {
  const Document document = config::read_document(file, overrides);
  return config_of_file(file, document, choices_for(document, choices), false);
}

Config parse_config(std::string_view toml, const std::vector<std::string>& overrides,
                    const PipelineChoices& choices, bool has_own_particles) {
  return checked_config(config::parse_document(toml, "config", overrides), choices,
                        has_own_particles);
}

Config parse_written_config(std::string_view toml) {
  const Document document = config::parse_document(toml, "the earlier run's config.toml");
  return config::read_keys(document, written_choices(document), true);
}

}  // namespace gpusim
