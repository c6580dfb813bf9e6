#include "sim/batch/resume.hpp"

#include <algorithm>
#include <sstream>
#include <tuple>

#include <fmt/format.h>

#include "io/checkpoint/folder_lock.hpp"
#include "io/config/changed_physics.hpp"
#include "io/error.hpp"
#include "sim/analysis/analysis.hpp"

namespace gpusim {
namespace {

[[noreturn]] void refuse(const Config& config, std::string_view why) {
  throw InputError(fmt::format("cannot resume the run in {}: {}; --overwrite starts afresh",
                               config.output.dir.string(), why));
}

void require_same_physics(const std::string& earlier, const Config& config, InputPaths paths) {
  if (const auto change = changed_physics(earlier, to_toml(config), paths)) refuse(config, *change);
}

/// Where there is no checkpoint to compare with.
void require_same_run(const OutputFolder& folder, const Config& config) {
  const std::optional<std::string> earlier = folder.written_config();
  if (earlier) return require_same_physics(*earlier, config, InputPaths::compare);
  if (folder.holds_whole_file()) refuse(config, "it has no config.toml that gpusim wrote");
}

[[noreturn]] void refuse_input(const Job& job, std::string_view what) {
  const Config& config = job.setup.config;
  if (job.setup.input_files.empty())
    refuse(config, fmt::format("{} are not the checkpoint's", what));
  refuse(config, fmt::format("{}: {} has changed: {} are not what they were",
                             config.input ? "input.file" : "generate.spectrum",
                             job.setup.input_files.front().string(), what));
}

void require_same_problem(const Checkpoint& checkpoint, const Job& job) {
  require_same_physics(checkpoint.config_toml, job.setup.config, InputPaths::ignore);
  if (checkpoint.labels_hash != labels_hash(job.setup)) {
    refuse_input(job, "the particles' number, masses or ids");
  }
  const auto units = [](const Scales& of) {
    return std::tuple(of.length, of.momentum, of.quantum);
  };
  if (units(checkpoint.scales) != units(job.scales)) refuse_input(job, "the system's scales");
}

}  // namespace

bool is_done_already(const Config& config, const Ranks& ranks) {
  const OutputFolder folder(config.output.dir, true, {});
  if (!ranks.any(ranks.is_first() && folder.is_finished())) return false;

  std::ostringstream unread;
  const Log quiet(unread);
  Setup setup = resolve_setup(config, Purpose::run, quiet, ranks);
  Analysis::settle(setup);
  if (setup.length_unit_is_open) read_labels(setup, quiet);
  require_same_run(folder, setup.config);
  bool is_done = ranks.is_first();
  if (is_done && !folder.checkpoints().empty()) {
    const auto lock = lock_folder(folder.path());
    is_done = folder.is_finished();
    if (is_done) folder.remove_checkpoints_but({});
  }
  return ranks.any(is_done);
}

std::optional<Checkpoint> find_checkpoint(const Job& job, const OutputFolder& folder,
                                          const Log& log) {
  // The first rank's word counts, since the nodes of a cluster may see a folder differently.
  const Ranks& ranks = job.setup.ranks;
  std::string own_names;
  for (const auto& file : folder.checkpoints()) own_names += file.filename().string() + ' ';
  std::istringstream names(ranks.gather(own_names).front());
  for (std::string name; names >> name;) {
    std::optional<Checkpoint> checkpoint;
    std::string damage;
    try {
      checkpoint = read_checkpoint(folder.path() / name, ranks);
    } catch (const DamagedCheckpoint& fault) {
      damage = fault.what();
    }
    damage = std::ranges::max(ranks.gather(damage));
    if (damage.empty()) {
      require_same_problem(*checkpoint, job);
      return checkpoint;
    }
    log.warn(fmt::format("{}; going back to before it", damage));
  }
  if (ranks.is_first()) require_same_run(folder, job.setup.config);
  return std::nullopt;
}

ParticleStore resume_particles(const Checkpoint& checkpoint, const Job& job, const Log& log) {
  std::optional<ParticleStore> initial;
  StageClock unreported(*job.device);
  if (job.setup.config.input) initial = job.make_particles(unreported, log);
  if (start_hash(job, initial ? &*initial : nullptr) != checkpoint.start_hash) {
    refuse_input(job, initial ? "the positions or velocities" : "its contents");
  }
  initial.reset();
  log.note(
      fmt::format("resuming from {} at step {}", checkpoint.path.string(), checkpoint.state.step));
  return read_particles(checkpoint, job);
}

}  // namespace gpusim
