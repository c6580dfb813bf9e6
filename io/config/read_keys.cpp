#include "io/config/read_keys.hpp"

#include <algorithm>

#include "io/config/batch_keys.hpp"
#include "io/config/external_keys.hpp"
#include "io/config/key_table.hpp"
#include "io/config/special_keys.hpp"

namespace gpusim::config {
namespace {

void read_key(KeyReader& keys, const Key& key, Config& config) {
  const Accepts::Reader read = key.accepts.reader != nullptr ? key.accepts.reader : read_by_type;
  Value value = read(keys, key, config);
  if (!key.applies_to(config)) {
    // check_consistency() refuses such a key of [generate].
    if (!value.empty() && key.table == "gravity")
      config.gravity.idle_keys.push_back(key.full_name());
    return;
  }
  if (value.empty() && !key.member.get(config, key).empty()) value = key.stated_default(config);
  if (!value.empty()) key.member.set(config, key, value);
  if (key.accepts.type == KeyType::path)
    keys.document().require_utf8(key.full_name(), key.value_in(config));
}

Config read_table(KeyReader& keys, std::string_view table, Config config) {
  for (const Key& key : fixed_keys()) {
    if (key.table == table) read_key(keys, key, config);
  }
  return config;
}

}  // namespace

Config read_keys(const Document& document, const PipelineChoices& choices) {
  // Absent tables are read too, so that their keys are known and can be suggested.
  KeyReader keys(document);
  Config config = with_every_table();
  config.output.dir = document.folder / config.output.dir;
  config.gravity.has_assignment = document.entries.contains("gravity.assignment");
  for (const Key& key : key_table(choices)) read_key(keys, key, config);
  config.external = read_externals(document);
  keys.reject_unknown();
  if (config.generate->merger->separation == 0) config.generate->merger.reset();
  if (!document.tables.contains("input")) config.input.reset();
  if (!document.tables.contains("generate")) config.generate.reset();
  if (!document.tables.contains("cosmology")) config.cosmology.reset();
  if (!document.tables.contains("lightcone")) config.lightcone.reset();
  config.output.power_spectrum |= config.output.multipoles;
  config.output.halos |= config.output.halo_masses || config.output.subhalos;
  return config;
}

CheckpointConfig read_checkpoint(KeyReader& keys) {
  return read_table(keys, "checkpoint", {}).checkpoint;
}

SlurmConfig read_slurm(KeyReader& keys, DeviceChoice device) {
  Config config;
  config.pipeline.device = device;
  return read_table(keys, "slurm", config).slurm;
}

}  // namespace gpusim::config
