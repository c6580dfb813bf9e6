#include <algorithm>

#include <fmt/format.h>

#include "io/checkpoint/folder_lock.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/output_folder.hpp"
#include "io/report/ensemble_page.hpp"
#include "sim/checkpoint/stop_request.hpp"
#include "sim/drivers/batch/member_folders.hpp"
#include "sim/drivers/batch/renumber.hpp"
#include "sim/drivers/batch/slurm_script.hpp"
#include "sim/drivers/batch/sweep_ensembles.hpp"
#include "sim/drivers/batch/sweep_inputs.hpp"
#include "sim/drivers/batch/sweep_overwrite.hpp"
#include "sim/drivers/batch/workers.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTable = "sweep.csv";
constexpr const char* kMeans = "sweep_power.csv";
constexpr const char* kMeansPage = "sweep_power.html";
constexpr const char* kScript = "sweep.sbatch";

void create_folder(const Sweep& sweep) { OutputFolder(sweep.folder(), true, {}).create(); }

/// A list of members may well be called sweep.csv. It looks at every member's input, or `only` one.
void require_safe_to_write(const Sweep& sweep, std::optional<std::int64_t> only = {}) {
  std::vector<fs::path> read = sweep.source_files();
  const std::int64_t first = only.value_or(0);
  const std::int64_t end = only || !sweep.varies_input() ? first + 1 : sweep.size();
  for (std::int64_t index = first; index < end; ++index) {
    if (const auto file = named_input(sweep, index); file && *file != read.back())
      read.push_back(*file);
  }
  for (const char* name : {kTable, kMeans, kMeansPage, kScript}) {
    for (const fs::path& file : read) {
      std::error_code absent;
      if (!fs::equivalent(sweep.folder() / name, file, absent)) continue;
      throw InputError(
          fmt::format("output.dir: the sweep would replace its own input {}; choose another folder",
                      file.string()));
    }
  }
}

void write_results(const Sweep& sweep, const SweepTable& table, const Log& log) {
  write_text_file(sweep.folder() / kTable, sweep_csv(table));
  const Ensembles ensembles = gather_ensembles(sweep, table, log);
  if (ensembles.groups.empty()) {
    for (const char* stale : {kMeans, kMeansPage}) fs::remove(sweep.folder() / stale);
    return;
  }
  write_text_file(sweep.folder() / kMeans, ensemble_csv(ensembles));
  write_text_file(sweep.folder() / kMeansPage, ensemble_page(ensembles));
  log.note(fmt::format("wrote the mean power spectra: {} and {}",
                       (sweep.folder() / kMeans).string(), kMeansPage));
}

/// Unless another process has the sweep's folder: that one will write them.
void try_to_write_results(const Sweep& sweep, const Log& log) {
  try {
    const auto lock = lock_folder(sweep.folder());
    write_results(sweep, tabulate(sweep, {}), log);
  } catch (const FolderInUse&) {
    return;
  }
}

/// A member whose keys do not go together will never run.
bool is_over(const Sweep& sweep, std::int64_t index) {
  if (index < 0 || index >= sweep.size() || fs::exists(sweep.folder(index) / "timings.json"))
    return true;
  try {
    static_cast<void>(sweep.member(index));
    return false;
  } catch (const InputError&) {
    return true;
  }
}

/// Whether the member is the last to finish, and is not in the table yet. The search goes outwards
/// from it, so it is short in whichever order the members run. When a finished sweep is run again,
/// the first member alone renews the table.
bool completes_table(const Sweep& sweep, std::int64_t index) {
  std::error_code no_table, unfinished;
  const auto written = fs::last_write_time(sweep.folder() / kTable, no_table);
  const auto finished = fs::last_write_time(sweep.folder(index) / "timings.json", unfinished);
  if (unfinished || (index > 0 && !no_table && written > finished)) return false;
  for (std::int64_t apart = 1; apart < sweep.size(); ++apart) {
    if (!is_over(sweep, index + apart) || !is_over(sweep, index - apart)) return false;
  }
  return true;
}

}  // namespace

Status sweep_command(const Sweep& sweep, Earlier earlier, std::ostream& out, const Log& log) {
  require_safe_to_write(sweep);
  create_folder(sweep);
  const auto lock = lock_folder(sweep.folder());
  if (earlier == Earlier::overwrite) {
    check_overwrite(sweep);
    if (is_stop_requested()) return Status::stopped;
    // At once, so that a sweep that is stopped and resumed takes no old member for a new one.
    clear_members(sweep);
  } else {
    in_own_process([&] { renumber_folders(sweep, log); });
  }
  const SweepTable table = tabulate(sweep, run_members(sweep, earlier, log));
  write_results(sweep, table, log);
  out << sweep_text(table) << std::flush;

  const auto count = [&](const char* status) {
    return std::ranges::count(table.rows, status, &SweepRow::status);
  };
  const std::int64_t done = count("done") + count("check_failed");
  log.note(fmt::format("{} of {} members are done, and {} failed; wrote {}", done, sweep.size(),
                       count("failed"), (sweep.folder() / kTable).string()));
  if (done + count("failed") < sweep.size()) return Status::stopped;
  if (count("failed") > 0) return Status::failed;
  return count("check_failed") > 0 ? Status::check_failed : Status::done;
}

Status sweep_member_command(const Sweep& sweep, std::int64_t index, Earlier earlier,
                            std::ostream& out, const Log& log, const Ranks& ranks) {
  require_safe_to_write(sweep, index);
  if (earlier == Earlier::resume) require_own_folder(sweep, index);
  if (earlier == Earlier::overwrite && fs::exists(sweep.folder(index)))
    SweepInputs(sweep).require_safe_to_overwrite(sweep.folder(index));
  const Config member =
      earlier == Earlier::resume ? member_to_resume(sweep, index) : sweep.member(index);
  const Status status = run_command(member, earlier, out, log, ranks);
  if (!ranks.is_first() || !completes_table(sweep, index)) return status;
  require_safe_to_write(sweep);
  try_to_write_results(sweep, log);
  return status;
}

void sweep_status_command(const Sweep& sweep, std::ostream& out) {
  out << sweep_text(tabulate(sweep, {}));
}

void sweep_dry_run_command(const Sweep& sweep, std::ostream& out, const Log& log) {
  require_safe_to_write(sweep);
  const std::vector<std::string> keys = sweep.keys();
  for (std::int64_t index = 0; index < sweep.size(); ++index) {
    const std::vector<std::string> values = sweep.values(index);
    std::string heading = fmt::format("member {}", index);
    for (std::size_t i = 0; i < keys.size(); ++i)
      heading += fmt::format(", {} = {}", keys[i], values[i]);
    out << (index > 0 ? "\n" : "") << heading << std::endl;
    try {
      dry_run_command(sweep.member(index), Earlier::overwrite, out, log);
    } catch (const InputError& fault) {
      throw InputError(fmt::format("member {}: {}", index, fault.what()));
    }
  }
}

void sweep_slurm_command(const Sweep& sweep, std::ostream& out, const Log& log) {
  const std::int64_t tasks = std::min(sweep.size(), max_array_size(sweep.slurm()));
  const std::string script = slurm_script(sweep, fs::read_symlink("/proc/self/exe"), tasks);
  const fs::path file = sweep.folder() / kScript;
  require_safe_to_write(sweep);
  create_folder(sweep);
  renumber_folders(sweep, log);  // The tasks know the members by number.
  write_text_file(file, script);
  out << script;
  log.note(fmt::format("wrote {}: {} members in {} tasks; submit it with sbatch", file.string(),
                       sweep.size(), tasks));
}

}  // namespace gpusim
