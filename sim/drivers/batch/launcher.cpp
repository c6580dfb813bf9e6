#include "sim/drivers/batch/launcher.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <initializer_list>
#include <stdexcept>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/error.hpp"

// When a job is cancelled or preempted, Slurm may send SIGTERM to every process of its script.
// mpirun never gets a signal that it was started with blocked. srun does, since it waits for
// signals with sigwait; so it runs outside the script's session and process tree. Its tasks are a
// job step, which Slurm signals and ends by itself, and srun ends with them.

namespace gpusim {
namespace {

volatile std::sig_atomic_t launcher_id = 0;

void ask_for_checkpoint(int /*signal*/) { kill(launcher_id, SIGUSR1); }

void block_only(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  sigprocmask(SIG_SETMASK, &set, nullptr);
}

void send(int pipe, int number) {
  if (write(pipe, &number, sizeof number) != sizeof number) std::_Exit(1);
}

int receive(int pipe) {
  int number = 0;
  if (read(pipe, &number, sizeof number) == sizeof number) return number;
  throw std::runtime_error("the launcher could not be started, or was killed");
}

/// As the launcher's parent: sends its process id, and then its exit status as a shell gives it.
[[noreturn]] void start_and_report(char** command, int pipe) {
  if (std::filesystem::path(command[0]).filename() == "srun") {
    setsid();
    if (fork() != 0) std::_Exit(0);
  }
  const pid_t child = fork();
  if (child < 0) std::_Exit(1);
  if (child == 0) {
    block_only({SIGTERM});
    execvp(command[0], command);
    fmt::print(stderr, "error: cannot start the launcher {}: {}\n", command[0],
               std::strerror(errno));
    std::_Exit(2);
  }
  send(pipe, child);
  int status = 0;
  waitpid(child, &status, 0);
  send(pipe, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  std::_Exit(0);
}

}  // namespace

int run_launcher(char** command) {
  if (command[0] == nullptr || command[0][0] == '-') {
    throw InputError("expected a launcher, as in: gpusim launch mpirun -n 4 gpusim --config FILE");
  }
  const std::initializer_list<int> stop_signals{SIGTERM, SIGUSR1, SIGINT};
  block_only(stop_signals);
  std::array<int, 2> ends{};
  const pid_t parent = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (parent < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a launcher");
  if (parent == 0) start_and_report(command, ends[1]);
  close(ends[1]);

  launcher_id = receive(ends[0]);
  for (const int signal : stop_signals) std::signal(signal, ask_for_checkpoint);
  block_only({});
  const int status = receive(ends[0]);
  block_only(stop_signals);
  waitpid(parent, nullptr, 0);
  return status;
}

}  // namespace gpusim
