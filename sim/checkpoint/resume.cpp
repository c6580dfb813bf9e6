#include "sim/checkpoint/resume.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/checkpoint/entries.hpp"
#include "io/checkpoint/folder_lock.hpp"
#include "io/config/changed_physics.hpp"
#include "io/config/earlier_defaults.hpp"
#include "io/error.hpp"
#include "io/output/file_series.hpp"
#include "sim/checkpoint/run_identity.hpp"
#include "sim/plan/schedule.hpp"
#include "sim/plan/survey_input.hpp"

namespace gpusim {

namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_to_resume(const Config& config, std::string_view why) {
  throw InputError(fmt::format("cannot resume the run in {}: {}; --overwrite starts afresh",
                               config.output.dir.string(), why));
}

[[noreturn]] void refuse_input(const Job& job, std::string_view what) {
  const Config& config = job.plan.config;
  if (job.plan.input->files.empty())
    refuse_to_resume(config, fmt::format("{} are not the checkpoint's", what));
  refuse_to_resume(config, fmt::format("{}: {} has changed: {} are not what they were",
                                       config.input ? "input.file" : "generate.spectrum",
                                       job.plan.input->files.front().string(), what));
}

void require_same_physics(const std::string& earlier, const Config& config, InputPaths paths) {
  if (const auto change = changed_physics(earlier, to_toml(config), paths))
    refuse_to_resume(config, *change);
}

bool goes_on_from(const Config& config, const Config& earlier) {
  const std::vector<double>& ends = config.time.earlier_ends;
  return !ends.empty() && ends.back() == earlier.time.end;
}

/// Without what a continued run may change, and otherwise as it is.
Config up_to_the_end_of(const Config& earlier, Config config) {
  if (!goes_on_from(config, earlier)) return config;
  const double end = *config.time.end;
  config.time.earlier_ends.pop_back();
  config.time.end = earlier.time.end;
  config.time.steps = earlier.time.steps;
  if (earlier.time.steps == 0) {
    config.time.accuracy.reset();
    config.time.integrator = earlier.time.integrator;
  }
  std::erase_if(config.output.times, [&](double time) {
    return (time - *earlier.time.end) * (end - *earlier.time.end) >= 0 &&
           std::ranges::count(earlier.output.times, time) == 0;
  });
  return config;
}

void require_same_input(const Entries& saved, const Job& job) {
  if (saved.at("labels_hash") != labels_hash(job.plan))
    refuse_input(job, "the particles' number, masses or ids");
  if (saved.at("scales") != entries_of(job.plan.scales)) refuse_input(job, "the system's scales");
}

void require_same_start(const Entries& saved, const Job& job) {
  if (saved.at("start_hash") == start_hash(job, nullptr)) return;
  refuse_input(job, job.plan.config.input ? "the positions or velocities" : "its contents");
}

/// On all ranks or on none.
template <class Read>
std::optional<SavedRun> if_sound(const Ranks& ranks, const Log& log, Read read) {
  std::optional<SavedRun> saved;
  std::string damage;
  try {
    saved = read();
  } catch (const DamagedCheckpoint& fault) {
    damage = fault.what();
  }
  damage = std::ranges::max(ranks.gather(damage));
  if (damage.empty()) return saved;
  log.warn(fmt::format("{}; going back to before it", damage));
  return std::nullopt;
}

std::optional<SavedRun> read_end_state(const OutputFolder& folder, const Ranks& ranks,
                                       const Log& log) {
  const fs::path file = folder.path() / kEndStateFile.name();
  if (!ranks.any(ranks.is_first() && fs::exists(file))) return std::nullopt;
  return if_sound(ranks, log, [&] { return read_entries(file); });
}

/// Empty unless it is there, and has every particle.
fs::path last_snapshot(const OutputFolder& folder, const Config& earlier, const Entries& saved) {
  if (!earlier.output.snapshots || earlier.output.subsample < 1) return {};
  const fs::path file = folder.snapshot(saved.at("observers").at("outputs_done").get<int>() - 1);
  return fs::exists(file) ? file : fs::exists(piece_of(file, 0)) ? piece_of(file, 0) : "";
}

std::optional<SavedRun> find_earlier_end(const Job& job, const OutputFolder& folder,
                                         const Log& log) {
  const Config& config = job.plan.config;
  if (config.time.earlier_ends.empty()) return std::nullopt;
  std::optional<SavedRun> saved = read_end_state(folder, job.plan.ranks(), log);
  if (!saved) return std::nullopt;
  const std::string text = saved->entries->at("config");
  const Config earlier = parse_written_config(text);
  if (!goes_on_from(config, earlier)) return std::nullopt;
  require_same_physics(text, up_to_the_end_of(earlier, config), InputPaths::ignore);
  require_same_input(*saved->entries, job);
  saved->snapshot = last_snapshot(folder, earlier, *saved->entries);
  if (job.plan.ranks().any(saved->snapshot.empty())) return std::nullopt;
  return saved;
}

/// A finished run without its particles is done again, which must give its outputs again.
void require_repeatable(const Config& earlier, const Config& config, const Log& log) {
  const Schedule before(earlier.time, earlier.output.times);
  const Schedule now(config.time, config.output.times);
  const bool has_its_steps = before.steps() <= now.steps() &&
                             std::abs(now.time(before.steps()) - before.time(before.steps())) <=
                                 1e-8 * std::abs(*earlier.time.end - *earlier.time.start);
  constexpr const char* kWhy =
      "the finished run has no last snapshot of all its particles, or no report.state, to go on "
      "from";
  if (!has_its_steps) {
    refuse_to_resume(config,
                     fmt::format("{}; it could be done again from its start, but only with a "
                                 "time.steps that keeps the length of its steps",
                                 kWhy));
  }
  log.note(fmt::format("{}: doing it again from its start", kWhy));
}

/// Where there is no checkpoint to compare with.
void require_same_run(const OutputFolder& folder, const Config& config, const Log& log) {
  const std::optional<std::string> text = folder.written_config();
  if (!text) {
    if (folder.holds_whole_file())
      refuse_to_resume(config, "it has no config.toml that gpusim wrote");
    return;
  }
  const Config earlier = parse_written_config(*text);
  if (!folder.is_finished()) return require_same_physics(*text, config, InputPaths::compare);
  require_same_physics(*text, up_to_the_end_of(earlier, config), InputPaths::compare);
  if (goes_on_from(config, earlier)) require_repeatable(earlier, config, log);
}

/// The first rank's word counts, since the nodes of a cluster may see a folder differently.
std::optional<Config> earlier_config(const OutputFolder& folder, const Ranks& ranks) {
  const std::string text = ranks.gather(folder.written_config().value_or("")).front();
  return text.empty() ? std::nullopt : std::optional(parse_written_config(text));
}

}  // namespace

Config as_resumed(Config config, const Ranks& ranks, const Log& log) {
  const OutputFolder folder(config.output.dir, true, {});
  const std::optional<Config> earlier = earlier_config(folder, ranks);
  if (!earlier || !earlier->time.end) return config;
  config.is_resumed = true;
  const bool has_state =
      ranks.any(ranks.is_first() && (folder.is_finished() || !folder.checkpoints().empty()));
  if (const auto kept = take_earlier_defaults(config, *earlier, has_state); !kept.empty())
    log.note(fmt::format("kept from the earlier run: {}", fmt::join(kept, ", ")));
  config.time.earlier_ends = earlier->time.earlier_ends;
  const double ended = *earlier->time.end;
  const double end = config.time.end.value_or(earlier->cosmology ? 1 : ended);
  const double further = ended < earlier->time.start ? ended - end : end - ended;
  if (config.time.steps != 0 && further > 1e-9 * std::abs(ended))
    config.time.earlier_ends.push_back(ended);
  const bool adds_halos = config.output.halos && !earlier->output.halos && earlier->time.steps != 0;
  const bool is_finished = ranks.any(ranks.is_first() && folder.is_finished());
  if (adds_halos && (!is_finished || goes_on_from(config, *earlier)) &&
      config.gravity.method == GravityMethod::pm && !config.is_users_choice("gravity.method")) {
    refuse_to_resume(config,
                     "output.halos: it is a mesh run, whose halos are too few and too light; "
                     "gravity.method = \"pm\" takes them as they are");
  }
  return config;
}

bool is_done_already(const Config& config, const Ranks& ranks) {
  const OutputFolder folder(config.output.dir, true, {});
  if (!ranks.any(ranks.is_first() && folder.is_finished())) return false;
  if (const auto earlier = earlier_config(folder, ranks); earlier && goes_on_from(config, *earlier))
    return false;

  std::ostream silence(nullptr);
  const Log quiet(silence);
  const Input input = open_input(config, ranks);
  const Plan plan = choose(config, survey_input(config, input, quiet), DeviceKind::cpu);
  const Job job{plan, Purpose::run, input.particles.open(plan.universe)};
  if (const std::optional<SavedRun> saved = read_end_state(folder, ranks, quiet)) {
    require_same_physics(saved->entries->at("config"), job.plan.config, InputPaths::ignore);
    require_same_input(*saved->entries, job);
    require_same_start(*saved->entries, job);
  } else {
    require_same_run(folder, job.plan.config, quiet);
  }
  bool is_done = ranks.is_first();
  if (is_done && !folder.checkpoints().empty()) {
    const auto lock = lock_folder(folder.path());
    is_done = folder.is_finished();
    if (is_done) folder.remove_checkpoints_but({});
  }
  return ranks.any(is_done);
}

bool continues(const Job& job, const OutputFolder& folder) {
  const std::optional<Config> earlier = earlier_config(folder, job.plan.ranks());
  return earlier && goes_on_from(job.plan.config, *earlier);
}

std::optional<SavedRun> find_saved_run(const Job& job, const OutputFolder& folder, const Log& log) {
  const Ranks& ranks = job.plan.ranks();
  std::string own_names;
  // Those of a finished run are left over.
  for (const auto& file : folder.is_finished() ? std::vector<fs::path>() : folder.checkpoints())
    own_names += file.filename().string() + ' ';
  std::istringstream names(ranks.gather(own_names).front());
  for (std::string name; names >> name;) {
    auto saved = if_sound(ranks, log, [&] { return read_saved_run(folder.path() / name, ranks); });
    if (!saved) continue;
    require_same_physics(saved->entries->at("config"), job.plan.config, InputPaths::ignore);
    require_same_input(*saved->entries, job);
    return saved;
  }
  if (auto saved = find_earlier_end(job, folder, log)) return saved;
  if (ranks.is_first()) require_same_run(folder, job.plan.config, log);
  return std::nullopt;
}

ParticleStore resume_particles(const SavedRun& saved, const Job& job, const Log& log) {
  require_same_start(*saved.entries, job);
  const fs::path& file = saved.snapshot.empty() ? saved.path : saved.snapshot;
  log.note(fmt::format("resuming from {} at step {}", file.string(), saved.step()));
  return read_particles(saved, job);
}

}  // namespace gpusim
