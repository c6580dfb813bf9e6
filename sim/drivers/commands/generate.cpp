
#include <fmt/format.h>

#include "io/input/fault.hpp"
#include "io/output/output_folder.hpp"
#include "sim/analysis/snapshots.hpp"
#include "sim/drivers/commands/commands.hpp"
#include "sim/drivers/commands/require_no_input.hpp"
#include "sim/engine/job.hpp"
#include "sim/engine/limits.hpp"
#include "sim/plan/survey_input.hpp"

namespace gpusim {

void generate_command(Config config, const std::filesystem::path& file, bool overwrite,
                      const Log& log, const Ranks& ranks) {
  namespace fs = std::filesystem;
  if (config.input) refuse("gpusim generate needs a config with a [generate] table, or a [zoom]");
  if (fs::is_directory(file)) refuse("{}: --out names a folder, not a file", file.string());
  const fs::path own_file = ranks.are_several() ? piece_of(file, ranks.rank) : file;
  if (fs::exists(own_file) && !overwrite)
    refuse("{} exists: pass --overwrite to replace it", own_file.string());
  if (config.accuracy && config.generates_lpt()) {  // What it chooses depends on the run's times.
    const InputFacts facts = open_input(config).facts;
    config.generate->per_side = facts.lattice_side;
    config.time.start = facts.keys.start;
  }
  // Initial conditions are all of the particles at the start, and nothing else.
  config.time.steps = 0;
  config.time.accuracy.reset();
  config.output = {.dir = config.output.dir,
                   .times = {},
                   .precision = config.output.precision,
                   .format = config.output.format,
                   .power_mesh = {}};

  const Job job = prepare_job(config, Purpose::generate, log, ranks);
  require_no_input("--out", own_file, *job.plan.input);
  StageClock clock(*job.device);
  const ParticleStore particles = job.make_particles(clock, log);
  Snapshots snapshots(job.plan, to_toml(job.plan.config), *job.device, log);
  fs::create_directories(fs::absolute(file).parent_path());
  const std::uint64_t bytes =
      snapshots.write(file, *job.plan.config.time.start, {.particles = &particles}, nullptr);
  log.note(fmt::format("wrote {}: {} particles, {}", snapshots.name_of(file),
                       job.plan.problem.count, format_bytes(ranks.sum(bytes))));
}

}  // namespace gpusim
