#include "sim/batch/slurm_script.hpp"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>

#include <fmt/format.h>

#include "io/error.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBody = R"script(
# Slurm signals this shell alone, which passes it on: USR1 before the time limit, and TERM when the
# job is cancelled or preempted.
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
  "${sweep[@]}" --resume --index "$member" &
  child=$!
  [[ -z $warned$ending ]] || pass_on
  # A signal ends a wait early; the last wait gets the child's own status.
  while kill -0 "$child" 2>/dev/null; do wait "$child"; done
  wait "$child"
  status=$?
  child=''
  if ((status == 75)) || [[ -n $warned$ending && $status -gt 128 ]]; then stop; fi
  ((status == 0)) || result=$status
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

std::string launcher(const SlurmConfig& slurm) {
  const int ranks = slurm.nodes * ranks_per_node(slurm);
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

}  // namespace

std::int64_t max_array_size(const SlurmConfig& slurm) {
  if (slurm.max_array_size) return *slurm.max_array_size;
  std::int64_t size = 1001;
  if (std::FILE* const answer = popen("timeout 20 scontrol show config 2>/dev/null", "r")) {
    for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), answer) != nullptr;) {
      std::sscanf(line.data(), "MaxArraySize = %" SCNd64, &size);
    }
    pclose(answer);
  }
  if (size < 1) throw InputError("--slurm: this cluster allows no job arrays (MaxArraySize is 0)");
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
  return fmt::format(
      "#!/bin/bash\n# Written by gpusim sweep --slurm.\n{}\ncd {} || exit "
      "1\nsweep=({})\nmembers={}\ntasks={}\n{}",
      directives(sweep, tasks), for_shell(fs::current_path().string()), command, sweep.size(),
      tasks, kBody);
}

}  // namespace gpusim
