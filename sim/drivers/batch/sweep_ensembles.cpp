#include "sim/drivers/batch/sweep_ensembles.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "io/config/key_table.hpp"
#include "io/output/output_folder.hpp"
#include "io/report/run_sections.hpp"
#include "sim/drivers/batch/member_folders.hpp"

namespace gpusim {
namespace {

bool draws_a_sample(const std::string& key) {
  return key == "generate.seed" || key == "generate.paired";
}

std::vector<std::string> without_sampling(const std::vector<std::string>& keys,
                                          const std::vector<std::string>& cells) {
  std::vector<std::string> others;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!draws_a_sample(keys[i])) others.push_back(cells[i]);
  }
  return others;
}

/// Members that ran at different times may differ in more than the swept keys. Inputs may move.
std::string physics_of(const Config& written) {
  std::string text;
  for (const config::Key& key : config::fixed_keys()) {
    if (key.may_change_on_resume || key.accepts.type == config::KeyType::path) continue;
    if (!draws_a_sample(key.full_name()))
      text += key.spelling(key.value_or_default_in(written)) + '\n';
  }
  return text;
}

std::vector<double> output_times(const Config& written) {
  std::vector<double> times = written.output.times;
  if (times.empty() || times.back() != written.time.end) times.push_back(written.time.end.value());
  return times;
}

/// What a page needs to name the units.
Universe universe_of(const Config& written) {
  Universe universe;
  const UnitsConfig& units = written.units;
  if (units.length_cm && units.mass_g && units.velocity_cm_per_s)
    universe.units = CgsUnits{*units.length_cm, *units.mass_g, *units.velocity_cm_per_s};
  if (written.cosmology) universe.cosmology = Cosmology{};
  return universe;
}

struct Group {
  std::vector<std::string> values;
  std::vector<double> times;
  Universe universe;
  std::vector<PowerAccuracy> accuracy;  ///< Of its first member.
  /// By seed and then by pairing, so that a member that is listed twice counts once.
  std::map<std::uint64_t, std::map<bool, std::int64_t>> members{};
};

Ensemble average(const Sweep& sweep, const Group& group) {
  Ensemble ensemble{group.values, 0, std::ssize(group.members), {}, group.universe};
  for (const auto& [seed, pair] : group.members) ensemble.members += std::ssize(pair);
  const std::int64_t first = group.members.begin()->second.begin()->second;
  ensemble.record = read_record_columns(OutputFolder(sweep.folder(first), true, {}).power(0));
  for (int output = 0; output < std::ssize(group.times); ++output) {
    std::vector<std::vector<PowerSpectrum>> samples;
    for (const auto& [seed, pair] : group.members) {
      samples.emplace_back();
      for (const auto& [paired, index] : pair) {
        samples.back().push_back(
            read_power(OutputFolder(sweep.folder(index), true, {}).power(output)));
      }
    }
    ensemble.spectra.push_back({group.times[output], mean_power(samples),
                                html::trusted_wave_number(group.accuracy, group.times[output])});
  }
  return ensemble;
}

}  // namespace

Ensembles gather_ensembles(const Sweep& sweep, const SweepTable& table, const Log& log) {
  std::vector<Group> groups;
  std::map<std::pair<std::vector<std::string>, std::string>, std::size_t> group_of;
  for (std::int64_t index = 0; index < sweep.size(); ++index) {
    if (!table.rows[index].totals) continue;
    const std::optional<Config> written = config_in(sweep.folder(index));
    if (!written || !written->output.power_spectrum) continue;
    const std::vector<double> times = output_times(*written);
    try {
      const OutputFolder folder(sweep.folder(index), true, {});
      for (int output = 0; output < std::ssize(times); ++output) read_power(folder.power(output));
    } catch (const std::runtime_error& fault) {
      log.warn(fmt::format("member {} is left out of the mean: {}", index, fault.what()));
      continue;
    }
    const std::vector<std::string> values = without_sampling(table.keys, table.rows[index].values);
    const auto [place, is_new] =
        group_of.try_emplace({values, physics_of(*written)}, groups.size());
    if (is_new) {
      groups.push_back({values, times, universe_of(*written),
                        table.rows[index].totals.value_or(RunTotals{}).power_accuracy});
    }
    const GenerateConfig drawn = written->generate.value_or(GenerateConfig());
    groups[place->second].members[drawn.seed].emplace(drawn.paired, index);
  }
  Ensembles ensembles{without_sampling(table.keys, table.keys), {}};
  for (const Group& group : groups) ensembles.groups.push_back(average(sweep, group));
  return ensembles;
}

}  // namespace gpusim
