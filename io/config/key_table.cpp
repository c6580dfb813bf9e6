#include "io/config/key_table.hpp"

#include <algorithm>
#include <stdexcept>

#include "io/config/special_keys.hpp"

namespace gpusim::config {

std::vector<Key> key_table(const PipelineChoices& choices) {
  std::vector<Key> keys;
  for (const Key& key : fixed_keys()) {
    keys.push_back(key);
    if (key.table != "pipeline" || key.name != "device") continue;
    for (const auto& [stage, names] : choices) {
      keys.push_back(Key("pipeline.", {get_variant, set_variant}, Accepts::one_of(names),
                         "The variant of this stage")
                         .by_default("the fastest known")
                         .may_change());
      keys.back().name = stage;
    }
  }
  return keys;
}

bool is_in_range(std::string_view key, double value) {
  for (const Key& row : fixed_keys()) {
    if (row.accepts.type == KeyType::number && row.full_name() == key) {
      return row.accepts.range.contains(value);
    }
  }
  throw std::logic_error("no key of a number is called " + std::string(key));
}

Config with_every_table() {
  Config config;
  config.input.emplace();
  config.generate.emplace().merger.emplace();
  config.generate->halo = config.generate->bulge = SpheroidConfig();
  config.generate->disc.emplace();
  config.cosmology.emplace();
  config.lightcone.emplace();
  config.accuracy.emplace();
  config.zoom.emplace();
  return config;
}

PipelineChoices own_choices(const Config& config) {
  PipelineChoices choices;
  for (const auto& [stage, variant] : config.pipeline.variants) choices[stage] = {variant};
  return choices;
}

}  // namespace gpusim::config
