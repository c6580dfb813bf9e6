#include "sim/checkpoint/resume.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/checkpoint/entries.hpp"
#include "io/checkpoint/folder_lock.hpp"
#include "io/config/changed_physics.hpp"
#include "io/config/earlier_defaults.hpp"
#include "io/error.hpp"
#include "io/output/file_series.hpp"
#include "io/output/finished_copy.hpp"
#include "sim/checkpoint/last_snapshot.hpp"
#include "sim/checkpoint/run_identity.hpp"
#include "sim/engine/observers.hpp"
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
  const char* key = config.input                      ? "input.file"
                    : config.zoom                     ? "zoom.parent"
                    : !config.generate->noise         ? "generate.spectrum"
                    : config.generate->spectrum_table ? "generate.spectrum, or generate.noise"
                                                      : "generate.noise";
  refuse_to_resume(config, fmt::format("{}: {} has changed: {} are not what they were", key,
                                       job.plan.input->files.front().string(), what));
}

/// By more than rounding, in the direction of the run.
bool is_later(double time, double other, const TimeConfig& run) {
  return (run.end < run.start ? other - time : time - other) > 1e-9 * std::abs(other);
}

bool goes_on_from(const Config& config, const Config& earlier) {
  const std::vector<double>& ends = config.time.earlier_ends;
  return !ends.empty() && ends.back() == earlier.time.end;
}

void require_same_physics(const std::string& text, const Config& config, InputPaths paths) {
  const auto change = changed_physics(text, to_toml(config), paths);
  if (!change) return;
  const Config earlier = parse_written_config(text);
  if (!goes_on_from(config, earlier)) refuse_to_resume(config, *change);
  refuse_to_resume(config,
                   fmt::format("time.end: is {}, and was {}, which the run has not reached; finish "
                               "it first with its earlier keys, and then continue it",
                               *config.time.end, *earlier.time.end));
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

bool is_under_way(const FinishedCopy& copy, const Ranks& ranks) {
  return ranks.any(ranks.is_first() && copy.is_valid());
}

/// Whether an unfinished continuation is to end sooner than it was going to, or not to take place.
bool calls_off(const Config& config, const OutputFolder& folder) {
  const FinishedCopy copy(folder);
  if (!copy.is_valid()) return false;
  const auto planned = folder.written_config(), finished = copy.folder().written_config();
  if (!planned || !finished) return false;
  const Config long_run = parse_written_config(*planned);
  const TimeConfig& time = long_run.time;
  const double end = config.time.end.value_or(long_run.cosmology ? 1 : *time.end);
  return config.time.steps == 0 || is_later(*time.end, end, time) ||
         !is_later(end, *parse_written_config(*finished).time.end, time);
}

/// The run that the config takes up: the folder's, or the finished one whose continuation it calls
/// off.
OutputFolder run_taken_up(const Config& config, const Ranks& ranks) {
  const OutputFolder folder(config.output.dir, true, {});
  return ranks.any(ranks.is_first() && calls_off(config, folder)) ? FinishedCopy(folder).folder()
                                                                  : folder;
}

std::optional<SavedRun> find_earlier_end(const Job& job, const OutputFolder& folder,
                                         const Log& log) {
  const Config& config = job.plan.config;
  const Ranks& ranks = job.plan.ranks();
  if (config.time.earlier_ends.empty()) return std::nullopt;
  const FinishedCopy copy(folder);
  std::optional<SavedRun> saved =
      read_end_state(is_under_way(copy, ranks) ? copy.folder() : folder, ranks, log);
  if (!saved) return std::nullopt;
  const std::string text = saved->entries->at("config");
  const Config earlier = parse_written_config(text);
  if (!goes_on_from(config, earlier)) return std::nullopt;
  require_same_physics(text, up_to_the_end_of(earlier, config), InputPaths::ignore);
  require_same_input(*saved->entries, job);
  saved->snapshot = last_snapshot(folder, *saved->entries);
  if (ranks.any(saved->snapshot.empty())) return std::nullopt;
  if (ranks.any(ranks.is_first() && !is_last_snapshot(saved->snapshot, *saved->entries))) {
    refuse_to_resume(config, fmt::format("{} is not the snapshot that the run ended with; put that "
                                         "back, or move this one away to do the run again",
                                         saved->snapshot.filename().string()));
  }
  return saved;
}

std::optional<SavedRun> find_checkpoint(const Job& job, const OutputFolder& folder,
                                        const Log& log) {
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
  return std::nullopt;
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

std::int64_t last_output(const Config& config) {
  const Schedule schedule(config.time, config.output.times);
  return schedule.output_after(schedule.steps()).value();
}

/// A file that is numbered beyond a finished run's outputs is not that run's. `finished` is
/// `folder` or its FinishedCopy, whose continuation is called off and takes its own outputs away.
void require_free_names(const OutputFolder& folder, const OutputFolder& finished,
                        const Config& config) {
  const std::optional<std::string> text = finished.written_config();
  if (!text || !finished.is_finished()) return;
  const Config earlier = parse_written_config(*text);
  if (!goes_on_from(config, earlier)) return;
  const std::int64_t done = last_output(earlier), last = last_output(config);
  const OutputConfig& output = config.output;
  const FinishedCopy::Sizes before = FinishedCopy(folder).sizes();
  for (const fs::path& file : folder.files()) {
    const std::string name = file.filename().string();
    const auto is_due = [&](bool is_asked, const FileSeries& series) {
      const std::int64_t index = series.index_of(name).value_or(done);
      return is_asked && done < index && index <= last;
    };
    if ((folder.is_finished() || before.contains(name)) &&
        (is_due(output.snapshots, kSnapshotFiles) || is_due(output.power_spectrum, kPowerFiles) ||
         is_due(output.halos, kHaloFiles) || is_due(output.images, kPictureFiles))) {
      refuse_to_resume(config, fmt::format("{} is not the run's own, and the continuation would "
                                           "replace it; move it away",
                                           name));
    }
  }
}

/// The first rank's word counts, since the nodes of a cluster may see a folder differently.
std::optional<Config> earlier_config(const OutputFolder& folder, const Ranks& ranks) {
  const std::string text = ranks.gather(folder.written_config().value_or("")).front();
  return text.empty() ? std::nullopt : std::optional(parse_written_config(text));
}

/// Nothing where no state was saved, or where it does not say.
std::vector<std::string> once_given_cosmology(const OutputFolder& folder, const Ranks& ranks) {
  std::vector<fs::path> states = folder.checkpoints();
  states.push_back(folder.path() / kEndStateFile.name());
  std::string own_names;
  for (const fs::path& file : ranks.is_first() ? states : std::vector<fs::path>()) {
    const Entries entries = peek_at_entries(file);
    if (!entries.contains("given_cosmology")) continue;
    for (const Entries& name : entries["given_cosmology"])
      own_names += name.is_string() ? name.get<std::string>() + ' ' : "";
    break;
  }
  std::istringstream names(ranks.gather(own_names).front());
  return {std::istream_iterator<std::string>(names), {}};
}

/// Undoes a continuation that is called off, and removes what a kill at the run's end left behind.
/// Returns whether the run is still finished. A folder that needs neither may be read-only.
bool tidy_finished_run(const Config& config, std::vector<std::string> spent, const Log& log) {
  const OutputFolder folder(config.output.dir, true, {});
  std::erase_if(spent, [&](const std::string& name) {
    return !is_spool(name) || !fs::exists(folder.path() / name);
  });
  if (spent.empty() && !folder.holds_working_files()) return true;
  const auto lock = lock_folder(folder.path());
  if (calls_off(config, folder)) FinishedCopy(folder).restore(log);
  if (!folder.is_finished()) return false;
  folder.remove_working_files();
  for (const std::string& name : spent) fs::remove(folder.path() / name);
  return true;
}

}  // namespace

Config as_resumed(Config config, const Ranks& ranks, const Log& log) {
  const OutputFolder folder = run_taken_up(config, ranks);
  const std::optional<Config> earlier = earlier_config(folder, ranks);
  if (!earlier || !earlier->time.end) return config;
  config.is_resumed = true;
  const bool has_state =
      is_under_way(FinishedCopy(folder), ranks) ||
      ranks.any(ranks.is_first() && (folder.is_finished() || !folder.checkpoints().empty()));
  const auto once_given =
      earlier->cosmology ? once_given_cosmology(folder, ranks) : std::vector<std::string>();
  if (const auto kept = take_earlier_defaults(config, *earlier, has_state, once_given);
      !kept.empty())
    log.note(fmt::format("kept from the earlier run: {}", fmt::join(kept, ", ")));
  // The parent may have been continued since, which moves the default.
  if (config.zoom && !config.gives("time.end")) config.time.end = config.zoom->time;
  config.time.earlier_ends = earlier->time.earlier_ends;
  const double ended = *earlier->time.end;
  const double end = config.time.end.value_or(earlier->cosmology ? 1 : ended);
  if (config.time.steps != 0 && is_later(end, ended, earlier->time))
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

bool is_done_already(const Config& config, const Ranks& ranks, const Log& log) {
  const OutputFolder folder = run_taken_up(config, ranks);
  if (!ranks.any(ranks.is_first() && folder.is_finished())) return false;
  if (const auto earlier = earlier_config(folder, ranks); earlier && goes_on_from(config, *earlier))
    return false;

  std::ostream silence(nullptr);
  const Log quiet(silence);
  const Input input = open_input(config, ranks);
  const Plan plan = choose(config, survey_input(config, input, quiet), DeviceKind::cpu);
  const Job job{plan, Purpose::run, input.particles.open(plan.universe)};
  std::vector<std::string> spent;
  if (const std::optional<SavedRun> saved = read_end_state(folder, ranks, quiet)) {
    load_entry(*saved->entries, "spent", spent);
    require_same_physics(saved->entries->at("config"), job.plan.config, InputPaths::ignore);
    require_same_input(*saved->entries, job);
    require_same_start(*saved->entries, job);
  } else {
    require_same_run(folder, job.plan.config, quiet);
  }
  return ranks.any(ranks.is_first() && tidy_finished_run(config, std::move(spent), log));
}

bool is_finished_as_asked(const Job& job) {
  const Ranks& ranks = job.plan.ranks();
  const OutputFolder folder = run_taken_up(job.plan.config, ranks);
  const std::optional<Config> earlier = earlier_config(folder, ranks);
  return ranks.any(ranks.is_first() && folder.is_finished()) &&
         !(earlier && goes_on_from(job.plan.config, *earlier));
}

std::optional<SavedRun> find_saved_run(const Job& job, const OutputFolder& folder, const Log& log) {
  const Ranks& ranks = job.plan.ranks();
  const OutputFolder taken_up = run_taken_up(job.plan.config, ranks);
  std::optional<SavedRun> saved = find_checkpoint(job, taken_up, log);
  if (!saved && !is_finished_as_asked(job)) saved = find_earlier_end(job, folder, log);
  if (!ranks.is_first()) return saved;
  if (saved) {
    Observers::check_saved(job.plan, saved->entries->at("observers"));
  } else {
    require_same_run(taken_up, job.plan.config, log);
  }
  require_free_names(folder, taken_up, job.plan.config);
  return saved;
}

void reopen_folder(const Job& job, const OutputFolder& folder, bool is_from_start, RunFiles& files,
                   const Log& log) {
  const FinishedCopy copy(folder);
  if (calls_off(job.plan.config, folder)) copy.restore(log);
  if (folder.is_finished()) copy.make();
  if (is_from_start) copy.take_spools();
  folder.carry_on(job.config_text());
  files.set_earlier(copy.sizes());
}

ParticleStore resume_particles(const SavedRun& saved, const Job& job, const Log& log) {
  require_same_start(*saved.entries, job);
  const fs::path& file = saved.snapshot.empty() ? saved.path : saved.snapshot;
  log.note(fmt::format("resuming from {} at step {}", file.string(), saved.step()));
  return read_particles(saved, job);
}

}  // namespace gpusim
