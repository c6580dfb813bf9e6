#include "sim/drivers/batch/workers.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <omp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/error.hpp"
#include "kernels/backend/gpu_count.hpp"
#include "sim/checkpoint/shared_array.hpp"
#include "sim/checkpoint/stop_request.hpp"

namespace gpusim {
namespace {

using State = MemberOutcome::State;

constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";

/// Runs `work`, which returns an exit status, in a process that does not outlive this one.
template <class Work>
pid_t fork_to(Work work) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // It must never unwind or exit through what it copied of the parent, such as its lock.
  std::_Exit(getppid() == parent ? [&]() noexcept { return work(); }() : 1);
}

/// Returns the process that ended: `child`, or any if that is -1.
pid_t wait_for(pid_t child, int& status) {
  const pid_t ended = waitpid(child, &status, 0);
  if (ended < 0)
    throw std::system_error(errno, std::generic_category(), "cannot wait for a worker");
  return ended;
}

/// As CUDA_VISIBLE_DEVICES names them.
std::vector<std::string> visible_gpus(const Sweep& sweep) {
  std::vector<std::string> gpus;
  if (const char* const setting = std::getenv(kVisible)) {
    std::istringstream list(setting);
    for (std::string gpu; std::getline(list, gpu, ',') && !gpu.empty() && !gpu.starts_with('-');) {
      gpus.push_back(gpu);
    }
  } else if (sweep.may_use_gpu()) {
    int status = 0;
    wait_for(fork_to(count_gpus), status);
    const int count = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    for (int gpu = 0; gpu < count; ++gpu) gpus.push_back(std::to_string(gpu));
  }
  return gpus;
}

/// Hands out the members to the workers.
class Crew {
 public:
  Crew(const Sweep& sweep, Earlier earlier, const Log& log)
      : sweep_(sweep),
        earlier_(earlier),
        log_(log),
        gpus_(visible_gpus(sweep)),
        workers_(static_cast<int>(std::clamp<std::int64_t>(std::ssize(gpus_), 1, sweep.size()))),
        next_(make_shared_array<std::atomic<std::int64_t>>(1)),
        in_hand_(make_shared_array<std::int64_t>(workers_)),
        outcomes_(make_shared_array<MemberOutcome>(sweep.size())) {}

  std::vector<MemberOutcome> run() {
    log_.note(fmt::format("sweep: {} members, {} at a time", sweep_.size(), workers_));
    for (int worker = 0; worker < workers_; ++worker) start(worker);
    while (!worker_of_.empty()) {
      int status = 0;
      const auto ended = worker_of_.extract(wait_for(-1, status));
      if (ended.empty() || status == 0 || in_hand_[ended.mapped()] < 0) continue;
      record_death(in_hand_[ended.mapped()], status);
      if (next_[0] < sweep_.size()) start(ended.mapped());
    }
    return {outcomes_.get(), outcomes_.get() + sweep_.size()};
  }

 private:
  void start(int worker) {
    in_hand_[worker] = -1;
    worker_of_[fork_to([&] { return work(worker); })] = worker;
  }

  /// Returns 1 if a fresh process should take over.
  int work(int worker) {
    if (workers_ > 1) {
      setenv(kVisible, gpus_[worker].c_str(), 1);
      omp_set_num_threads(std::max(1, omp_get_max_threads() / workers_));
      log_.note(fmt::format("worker {}: {}={}", worker, kVisible, gpus_[worker]));
    }
    while (!is_stop_requested()) {
      const std::int64_t index = next_[0]++;
      if (index >= sweep_.size()) break;
      in_hand_[worker] = index;
      if (!run_member(sweep_, index, earlier_, outcomes_[index], log_)) return 1;
      if (outcomes_[index].state == State::stopped) break;
    }
    return 0;
  }

  void record_death(std::int64_t index, int status) {
    MemberOutcome& outcome = outcomes_[index];
    if (outcome.state != State::running) return;
    outcome.fail(WIFSIGNALED(status)
                     ? fmt::format("its process ended: {}", strsignal(WTERMSIG(status)))
                     : fmt::format("its process exited with {}", WEXITSTATUS(status)));
    log_.note(fmt::format("member {}: error: {}", index, outcome.error.data()));
  }

  const Sweep& sweep_;
  Earlier earlier_;
  const Log& log_;
  std::vector<std::string> gpus_;
  int workers_;
  std::map<pid_t, int> worker_of_;

  // Shared with the workers.
  std::shared_ptr<std::atomic<std::int64_t>[]> next_;
  std::shared_ptr<std::int64_t[]> in_hand_;  ///< The member that each worker took last, or -1.
  std::shared_ptr<MemberOutcome[]> outcomes_;
};

}  // namespace

std::vector<MemberOutcome> run_members(const Sweep& sweep, Earlier earlier, const Log& log) {
  std::signal(SIGCHLD, SIG_DFL);  // A launcher may have left it ignored, and then no wait works.
  return Crew(sweep, earlier, log).run();
}

void in_own_process(const std::function<void()>& work) {
  constexpr int kBadInput = 2;
  std::signal(SIGCHLD, SIG_DFL);
  const auto outcome = make_shared_array<MemberOutcome>(1);
  const pid_t child = fork_to([&] {
    try {
      work();
      return 0;
    } catch (const std::exception& fault) {
      outcome[0].fail(fault.what());
      return dynamic_cast<const InputError*>(&fault) != nullptr ? kBadInput : 1;
    }
  });
  int status = 0;
  wait_for(child, status);
  if (WIFSIGNALED(status)) {
    throw std::runtime_error(
        fmt::format("a process of the sweep ended: {}", strsignal(WTERMSIG(status))));
  }
  if (WEXITSTATUS(status) == kBadInput) throw InputError(outcome[0].error.data());
  if (status != 0) throw std::runtime_error(outcome[0].error.data());
}

}  // namespace gpusim
