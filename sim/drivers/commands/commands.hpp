#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>

#include "io/config/config.hpp"
#include "io/config/sweep.hpp"
#include "io/log.hpp"
#include "kernels/backend/mpi/ranks.hpp"
#include "sim/drivers/bench/effort.hpp"

// What each command of the program does. Results go to `out`.

namespace gpusim {

/// The exit status of a command that did not throw.
enum class Status { done = 0, failed = 1, slower = 3, check_failed = 4, stopped = 75 };

/// What to do with an earlier run in the output folder.
enum class Earlier { refuse, overwrite, resume };

Status run_command(Config config, Earlier earlier, std::ostream& out, const Log& log,
                   const Ranks& ranks = {});

/// Given `gpu_gb`, the run may be too large for these ranks, and it says how many such GPUs it
/// needs.
void dry_run_command(Config config, Earlier earlier, std::ostream& out, const Log& log,
                     const Ranks& ranks = {}, std::optional<double> gpu_gb = {});

void generate_command(Config config, const std::filesystem::path& file, bool overwrite,
                      const Log& log, const Ranks& ranks);

Status sweep_command(const Sweep& sweep, Earlier earlier, std::ostream& out, const Log& log);

Status sweep_member_command(const Sweep& sweep, std::int64_t index, Earlier earlier,
                            std::ostream& out, const Log& log, const Ranks& ranks);

/// Runs nothing: it shows the table as it stands.
void sweep_status_command(const Sweep& sweep, std::ostream& out);

void sweep_dry_run_command(const Sweep& sweep, std::ostream& out, const Log& log);

void sweep_slurm_command(const Sweep& sweep, std::ostream& out, const Log& log);

void list_command(bool as_json, std::ostream& out);
void keys_command(bool as_json, std::ostream& out);

struct BenchOptions {
  Effort effort;
  std::vector<std::string> only;  ///< As the options have them.
  std::optional<std::string> sizes;
};

/// `load` gives the config with further `--set` overrides.
void bench_command(const std::function<Config(const std::vector<std::string>&)>& load,
                   const BenchOptions& options, std::ostream& out, const Log& log);

/// Prints two runs' or two benchmarks' costs side by side. Returns whether a stage of `b` is slower
/// by over `threshold`, a fraction, beyond the noise.
bool compare_command(const std::filesystem::path& a, const std::filesystem::path& b,
                     double threshold, std::ostream& out);

}  // namespace gpusim
