#include "sim/drivers/batch/slurm_script.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <optional>

#include <fmt/format.h>

#include "io/error.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBody = R"script(
# Slurm sends this shell USR1 before the time limit, and TERM when the job is cancelled or preempted.
# Both are passed on as USR1. The TERM may go to every process, so `gpusim launch` keeps it from
# mpirun or srun, which would kill the ranks before they have saved.
child='' warned='' ending=''
pass_on() { [[ -z $child ]] || kill -USR1 "$child" 2>/dev/null; }
trap 'warned=1; pass_on' USR1
trap 'ending=1; pass_on' TERM

stop() {
  [[ -n $ending ]] || scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
  exit 75
}

result=0
for ((member = SLURM_ARRAY_TASK_ID; member < members; member += tasks)); do
  [[ -z $warned$ending ]] || stop
  "${launch[@]}" "${sweep[@]}" --resume --index "$member" &
  child=$!
  [[ -z $warned$ending ]] || pass_on
  # A signal ends a wait early; the last wait gets the child's own status.
  while kill -0 "$child" 2>/dev/null; do wait "$child"; done
  wait "$child"
  status=$?
  child=''
  if ((status == 75)) || [[ -n $warned$ending && $status -gt 128 ]]; then stop; fi
  # A member whose check failed is finished, and its 4 must not hide another's failure.
  ((status == 0 || (status == 4 && result != 0))) || result=$status
done
exit "$result"
)script";

std::string replaced(std::string_view text, char letter, std::string_view with) {
  std::string result;
  for (const char each : text) result += each == letter ? with : std::string_view(&each, 1);
  return result;
}

std::string for_shell(std::string_view text) {
  return '\'' + replaced(text, '\'', R"('\'')") + '\'';
}

std::string directive(std::string_view option, std::string_view value) {
  return fmt::format("#SBATCH --{}=\"{}\"\n", option,
                     replaced(replaced(value, '\\', R"(\\)"), '"', R"(\")"));
}

int ranks_per_node(const SlurmConfig& slurm) {
  return slurm.ranks_per_node.value_or(std::max(slurm.gpus, 1));
}

int rank_count(const SlurmConfig& slurm) { return slurm.nodes * ranks_per_node(slurm); }

/// The lines that give each rank its slurm.cpus cores.
std::string core_settings(const SlurmConfig& slurm) {
  if (rank_count(slurm) == 1) return {};
  const auto mentions = [&](const char* text) {
    return std::ranges::any_of(slurm.launcher, [&](const std::string& word) {
      return fs::path(word).filename().string().find(text) != std::string::npos;
    });
  };
  if (mentions("srun")) {
    return fmt::format(
        "# srun of Slurm 22.05 to 23.02 does not inherit --cpus-per-task.\n"
        "export SRUN_CPUS_PER_TASK={}\n",
        slurm.cpus);
  }
  // Open MPI refuses a placement of the user's together with "none".
  if (mentions("bind") || mentions("map") || mentions("cpu") || mentions("rankfile")) return {};
  return "# Open MPI 4 and 5 would bind each rank to one core.\n"
         "export OMPI_MCA_hwloc_base_binding_policy=${OMPI_MCA_hwloc_base_binding_policy:-none}\n"
         "export "
         "PRTE_MCA_hwloc_default_binding_policy=${PRTE_MCA_hwloc_default_binding_policy:-none}\n";
}

std::string launcher(const SlurmConfig& slurm) {
  const int ranks = rank_count(slurm);
  if (ranks == 1) return {};
  std::string words;
  for (const std::string& word : slurm.launcher) words += for_shell(word) + ' ';
  return words + fmt::format("-n {} ", ranks);
}

std::string directives(const Sweep& sweep, std::int64_t tasks) {
  const SlurmConfig& slurm = sweep.slurm();
  const std::string folder = sweep.folder().string();
  if (folder.find_first_of("\n\r\\") != std::string::npos) {
    throw InputError(
        "output.dir: Slurm cannot name a log in a path with a line break or a backslash");
  }
  std::string text = fmt::format(
      "#SBATCH --job-name=gpusim\n#SBATCH --array=0-{}{}\n#SBATCH --nodes={}\n#SBATCH "
      "--ntasks-per-node={}\n"
      "#SBATCH --cpus-per-task={}\n#SBATCH --time={}:{:02}:00\n#SBATCH --signal=B:USR1@{}\n"
      "#SBATCH --requeue\n#SBATCH --open-mode=append\n",
      tasks - 1, slurm.at_once ? fmt::format("%{}", *slurm.at_once) : "", slurm.nodes,
      ranks_per_node(slurm), slurm.cpus, slurm.minutes / 60, slurm.minutes % 60,
      slurm.warning_seconds);
  text += directive("output", replaced(folder, '%', "%%") + "/slurm_%A_%a.log");
  if (slurm.gpus > 0) {
    text += directive(
        "gres", fmt::format("gpu:{}{}", slurm.gpu_type ? *slurm.gpu_type + ':' : "", slurm.gpus));
  }
  if (slurm.account) text += directive("account", *slurm.account);
  if (slurm.partition) text += directive("partition", *slurm.partition);
  if (slurm.memory) text += directive("mem", *slurm.memory);
  return text;
}

/// What scontrol prints, after a line break; nothing more where there is no Slurm.
std::string cluster_settings() {
  std::string text = "\n";
  if (std::FILE* const answer = popen("timeout 20 scontrol show config 2>/dev/null", "r")) {
    for (int letter = 0; (letter = std::fgetc(answer)) != EOF;) text += static_cast<char>(letter);
    pclose(answer);
  }
  return text;
}

/// From "name = 5" or "name=5". Slurm takes a name in any letter case.
std::optional<std::int64_t> number_after(const char* name, const std::string& text) {
  const char* const found = strcasestr(text.c_str(), name);
  std::int64_t number = 0;
  if (found == nullptr || std::sscanf(found + std::strlen(name), " = %" SCNd64, &number) != 1) {
    return std::nullopt;
  }
  return number;
}

}  // namespace

std::int64_t max_array_size(const SlurmConfig& slurm) {
  if (slurm.max_array_size) return *slurm.max_array_size;
  const std::string settings = cluster_settings();
  const std::int64_t size = std::min(number_after("\nMaxArraySize", settings).value_or(1001),
                                     number_after("max_array_tasks", settings).value_or(INT64_MAX));
  if (size < 1) {
    throw InputError(
        "--slurm: this cluster allows no job arrays (MaxArraySize or max_array_tasks is 0)");
  }
  return size;
}

std::string slurm_script(const Sweep& sweep, const fs::path& program, std::int64_t tasks) {
  if (!fs::is_regular_file(sweep.file())) {
    throw InputError("--slurm: the config must be a file, which the jobs can read again");
  }
  std::string command =
      launcher(sweep.slurm()) + fmt::format("{} sweep --config {}", for_shell(program.string()),
                                            for_shell(fs::absolute(sweep.file()).string()));
  for (const std::string& assignment : sweep.overrides())
    command += " --set " + for_shell(assignment);
  const std::string launch =
      rank_count(sweep.slurm()) == 1 ? "" : for_shell(program.string()) + " launch";
  return fmt::format(
      "#!/bin/bash\n# Written by gpusim sweep --slurm.\n{}\ncd {} || exit 1\n"
      "{}launch=({})\nsweep=({})\nmembers={}\ntasks={}\n{}",
      directives(sweep, tasks), for_shell(fs::current_path().string()),
      core_settings(sweep.slurm()), launch, command, sweep.size(), tasks, kBody);
}

}  // namespace gpusim
