#include "io/config/read_keys.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "io/config/external_keys.hpp"
#include "io/config/key_table.hpp"
#include "io/config/special_keys.hpp"
#include "io/config/zoom_parent.hpp"
#include "io/legacy/old_config.hpp"
#include "io/text/unit.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

void read_key(KeyReader& keys, KeyReader& defaults, const Key& key, Config& config) {
  const Accepts::Reader read = key.accepts.reader != nullptr ? key.accepts.reader : read_by_type;
  Value value = read(keys, key, config);
  // check_consistency() refuses such a key of [generate], and the plan notes one of [gravity].
  if (!key.applies_to(config)) return;
  if (value.empty()) value = read(defaults, key, config);
  if (value.empty() && !key.member.get(config, key).empty()) value = key.stated_default(config);
  if (!value.empty()) key.member.set(config, key, value);
  if (key.accepts.type == KeyType::path)
    keys.document().require_utf8(key.full_name(), key.value_in(config));
}

legacy::KeyTexts texts_of(const Document& document) {
  legacy::KeyTexts texts;
  for (const auto& [key, entry] : document.entries) {
    if (entry.items.empty()) continue;
    const Item& item = entry.items.front();
    const auto* text = std::get_if<std::string>(&item.value);
    const auto* real = std::get_if<double>(&item.value);
    texts[key] = real != nullptr   ? fmt::format("{}", *real)
                 : text != nullptr ? lower_case(trimmed(*text))
                                   : item.spelling;
  }
  return texts;
}

/// Brings `document` to today's format, and returns the defaults that were in force for it.
Document upgrade(Document& document, bool is_stored) {
  const legacy::ConfigUpgrade changes = legacy::upgrade_config(texts_of(document), is_stored);
  for (const std::string& name : changes.dropped) {
    document.entries.erase(name);
    document.tables.erase(name);
  }
  return parse_document("", document.name, changes.defaults);
}

std::string ambiguous_unit_in(const Document& document) {
  for (const auto& [key, entry] : document.entries) {
    if (!key.starts_with("units.") || entry.items.empty()) continue;
    const auto* text = std::get_if<std::string>(&entry.items.front().value);
    const std::optional<StatedUnit> unit = text != nullptr ? parse_unit(*text) : std::nullopt;
    if (unit && may_mean_milliparsec(*unit)) return key;
  }
  return "";
}

bool gives_part(const Config& config, std::string_view prefix) {
  return std::ranges::any_of(config.given_keys,
                             [&](const std::string& key) { return key.starts_with(prefix); });
}

}  // namespace

Config read_keys(Document document, const PipelineChoices& choices, bool is_stored) {
  const Document own_defaults = upgrade(document, is_stored);
  KeyReader defaults(own_defaults);
  // Absent tables are read too, so that their keys are known and can be suggested.
  KeyReader keys(document);
  Config config = with_every_table();
  config.output.dir = document.folder / config.output.dir;
  for (const auto& [key, entry] : document.entries) config.given_keys.push_back(key);
  for (const Key& key : key_table(choices)) read_key(keys, defaults, key, config);
  config.external = read_externals(document);
  keys.reject_unknown();
  config.ambiguous_unit = ambiguous_unit_in(document);
  if (config.generate->merger->separation == 0) config.generate->merger.reset();
  if (!gives_part(config, "generate.halo.")) config.generate->halo.reset();
  if (!gives_part(config, "generate.disc.")) config.generate->disc.reset();
  if (!gives_part(config, "generate.bulge.")) config.generate->bulge.reset();
  if (!document.tables.contains("input")) config.input.reset();
  if (!document.tables.contains("generate")) config.generate.reset();
  if (!document.tables.contains("cosmology")) config.cosmology.reset();
  if (!document.tables.contains("lightcone")) config.lightcone.reset();
  if (!document.tables.contains("accuracy")) config.accuracy.reset();
  if (!document.tables.contains("zoom")) config.zoom.reset();
  if (config.zoom && !is_stored) take_from_parent(config, document);
  config.output.power_spectrum |= config.accuracy && config.accuracy->power;
  config.output.halo_masses |= config.accuracy && config.accuracy->halo_members;
  config.output.power_spectrum |= config.output.multipoles;
  config.output.merger_trees |= config.lightcone && config.lightcone->halos;
  config.output.subhalos |= config.output.merger_trees;
  config.output.halos |= config.output.halo_masses || config.output.subhalos;
  config.output.bound |= !config.output.bound_types.empty() || !config.output.bound_ids.empty() ||
                         !config.output.bound_id_range.empty();
  config.output.were_halos_asked_for = config.output.halos;
  return config;
}

}  // namespace gpusim::config
