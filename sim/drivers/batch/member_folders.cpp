#include "sim/drivers/batch/member_folders.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "io/config/earlier_defaults.hpp"
#include "io/config/external_keys.hpp"
#include "io/config/key_table.hpp"
#include "io/error.hpp"
#include "io/output/output_folder.hpp"
#include "io/output/sweep_table.hpp"
#include "sim/gravity/pipeline.hpp"
#include "sim/plan/plan.hpp"
#include "sim/plan/survey_input.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;
using config::Key;
using config::Value;

bool is_swept(const Key& key, const std::vector<std::string>& swept) {
  const auto has = [&](const std::string& name) { return std::ranges::count(swept, name) > 0; };
  const std::string name = key.full_name();
  return has(name) || (name == "output.times" && has("output.redshifts"));
}

bool ran_on_gpu(const fs::path& folder) {
  return OutputFolder(folder, true, {}).is_finished() && read_run_totals(folder).device == "gpu";
}

/// With the values that a run of it in `folder` would write. Nothing if its input is at fault.
std::optional<Config> resolved(Config member, const fs::path& folder, const Config& written) {
  member.time.earlier_ends = written.time.earlier_ends;
  std::ostream silence(nullptr);
  const Log quiet(silence);
  try {
    Config config = outline_plan(member, open_input(member).facts).config;
    const DeviceChoice device = config.pipeline.device;
    const bool is_gpu = device == DeviceChoice::gpu || ran_on_gpu(folder);
    config.pipeline.variants =
        choose_pipeline(config, is_gpu ? DeviceKind::gpu : DeviceKind::cpu, quiet).names();
    return config;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// An input may move: a resume compares what it holds.
bool has_moved(const Key& key, const Value& was, const Value& is) {
  if (key.accepts.type != config::KeyType::path || was.empty() || is.empty()) return false;
  const fs::path old_file = std::get<std::string>(was.front());
  std::error_code absent;
  return !fs::exists(old_file, absent) &&
         old_file.filename() == fs::path(std::get<std::string>(is.front())).filename();
}

/// Whether the member takes the folder's value. What is simulated, as opposed to how, is compared
/// with its default all the same: the folder may be of an axis that the sweep no longer has.
bool is_left_open(const Key& key, const Config& member, const Config& written) {
  if (key.is_chosen_in(member) || key.table.starts_with("external.")) return false;
  return !states_the_problem(key) || !written.gives(key.full_name());
}

}  // namespace

std::optional<Config> config_in(const fs::path& folder) {
  const std::optional<std::string> text = OutputFolder(folder, true, {}).written_config();
  return text ? std::optional(parse_written_config(*text)) : std::nullopt;
}

std::string MemberDifference::describe() const {
  return swept_keys.empty() ? "holds another run: " + other_physics
                            : "holds another member: " + swept_keys;
}

MemberDifference compare_member(const Sweep& sweep, std::int64_t index, const fs::path& folder,
                                const Config& written) {
  const std::vector<std::string> swept = sweep.keys();
  const Config member = sweep.member(index);
  MemberDifference difference;
  difference.ends_later = member.time.steps != 0 && (written.time.end < written.time.start
                                                         ? member.time.end < written.time.end
                                                         : member.time.end > written.time.end);

  // Most values are written as they are given, and then the input need not be opened.
  std::optional<std::optional<Config>> complete;
  PipelineChoices choices = pipeline_choices();
  for (const auto& [stage, variant] : written.pipeline.variants) choices[stage].push_back(variant);
  for (const Key& key : config::with_external_keys(config::key_table(choices), member, written)) {
    const bool is_label = is_swept(key, swept);
    if (!is_label &&
        (key.may_change_on_resume || difference.ends_later || is_left_open(key, member, written)))
      continue;
    const Value is = key.value_or_default_in(member);
    const Value was = key.value_or_default_in(written);
    if (is == was || has_moved(key, was, is)) continue;
    if (!complete) complete = resolved(member, folder, written);
    if (*complete ? key.value_or_default_in(**complete) == was : !is_label) continue;
    difference.drops_a_key |= !is_label && !member.gives(key.full_name());
    std::string& text = is_label ? difference.swept_keys : difference.other_physics;
    text += fmt::format("{}{}: is {}, and was {}", text.empty() ? "" : "; ", key.full_name(),
                        key.spelling(is), key.spelling(was));
  }
  return difference;
}

void require_own_folder(const Sweep& sweep, std::int64_t index) {
  const fs::path folder = sweep.folder(index);
  const std::optional<Config> written = config_in(folder);
  if (!written) return;
  const MemberDifference difference = compare_member(sweep, index, folder, *written);
  if (difference.swept_keys.empty() && !difference.drops_a_key) return;
  throw InputError(fmt::format("{} {}; move it away, or pass --overwrite", folder.string(),
                               difference.describe()));
}

Config member_to_resume(const Sweep& sweep, std::int64_t index) {
  Config member = sweep.member(index);
  const std::optional<Config> ran = config_in(sweep.folder(0));
  if (!ran || config_in(sweep.folder(index))) return member;
  const Config first = sweep.member(0);
  const auto is_open = [&](const char* key) {
    return !first.is_users_choice(key) && !member.is_users_choice(key);
  };
  if (member.units.length_cm == ran->units.length_cm) member.ambiguous_unit.clear();
  if (is_open("gravity.method") && ran->gravity.method == GravityMethod::pm) {
    const std::optional<Config> today = resolved(first, sweep.folder(0), *ran);
    if (today && today->gravity.method != GravityMethod::pm)
      member.gravity.method = GravityMethod::pm;
  }
  if (!ran->time.has_fixed_steps() || ran->time.steps == 0) return member;
  if (is_open("gravity.green") && ran->gravity.green == Green::plain)
    member.gravity.green = Green::plain;
  if (is_open("time.integrator") && ran->time.integrator == Integrator::leapfrog && ran->cosmology)
    member.time.integrator = Integrator::leapfrog;
  return member;
}

std::vector<std::string> swept_values(const Sweep& sweep, const Config& config) {
  const std::vector<std::string> swept = sweep.keys();
  std::vector<std::string> values;
  for (const Key& key : config::with_external_keys(config::fixed_keys(), config, config)) {
    const bool is_exact = key.accepts.type != config::KeyType::path && !key.accepts.is_list;
    if (is_exact && is_swept(key, swept))
      values.push_back(key.spelling(key.value_or_default_in(config)));
  }
  return values;
}

}  // namespace gpusim
