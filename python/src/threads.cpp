#include "python/src/threads.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include <cxxabi.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include "sim/drivers/api/turn.hpp"

namespace gpusim::python {
namespace {

using std::chrono_literals::operator""ms;

thread_local PyThreadState* own_state = nullptr;
std::atomic<int> threads_at_work = 0;  // In gpusim, without the GIL.

bool is_forked = false;
bool is_forked_mid_call = false;  // Of another thread, which the child lacks.

std::mutex dropped_mutex;
auto& dropped = *new std::vector<std::shared_ptr<void>>;  // At exit, the turn may never come.

/// Python ends a daemon thread that asks for the GIL during its exit, by unwinding its stack. That
/// would abort in the first destructor, so the thread sleeps instead, as from Python 3.14 on.
template <class Work>
void or_sleep_at_exit(const Work& work) {
  try {
    work();
  } catch (abi::__forced_unwind&) {
    for (;;) pause();
  }
}

void release_gil() {
  ++threads_at_work;
  own_state = PyEval_SaveThread();
}

void take_gil() {
  --threads_at_work;
  or_sleep_at_exit([] { PyEval_RestoreThread(own_state); });
}

/// In the turn.
void destroy_dropped() {
  std::vector<std::shared_ptr<void>> objects;  // They go after the lock does.
  const std::scoped_lock lock(dropped_mutex);
  objects.swap(dropped);
}

void after_fork_in_child() {
  threads_at_work = 0;
  is_forked = true;
  is_forked_mid_call = !std::unique_lock(api::turn_mutex(), std::try_to_lock);
}

/// Static destructors are next, and a thread at work needs what they destroy. Each falls asleep at
/// the end of its step; if that takes too long, the process ends without them.
void wait_for_daemons(int status, void* /*argument*/) {
  for (auto waited = 0ms; threads_at_work > 0; waited += 10ms) {
    if (waited > 2000ms) {
      std::fflush(nullptr);
      std::_Exit(status);
    }
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace

NoGil::NoGil() { release_gil(); }
NoGil::~NoGil() { take_gil(); }

InTurn::InTurn() : lock_(api::turn_mutex(), std::defer_lock) {
  if (is_forked_mid_call) {
    throw std::runtime_error(
        "this process was forked while another thread was in a call of gpusim's; start it with "
        "multiprocessing's \"spawn\" method");
  }
  if (is_forked) omp_set_num_threads(1);  // OpenMP would wait for the parent's threads.
  while (!lock_.try_lock_for(50ms)) {
    call_python([] {
      if (Py_IsInitialized() == 0)
        throw std::runtime_error("Python is exiting, and a daemon thread is in a call of gpusim's");
    });
  }
  destroy_dropped();
}

InTurn::~InTurn() { destroy_dropped(); }

void call_python(const std::function<void()>& work) {
  take_gil();
  try {
    or_sleep_at_exit([&] {
      if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
      if (work) work();
    });
  } catch (...) {
    release_gil();
    throw;
  }
  release_gil();
}

void drop(std::shared_ptr<void> object) {
  {
    std::unique_lock lock(dropped_mutex, std::defer_lock);
    if (!is_forked_mid_call) lock.lock();
    dropped.push_back(std::move(object));
  }
  const NoGil released;
  if (const std::unique_lock lock{api::turn_mutex(), std::try_to_lock}) destroy_dropped();
}

void handle_fork_and_exit() {
  pthread_atfork(nullptr, nullptr, after_fork_in_child);
  Py_AtExit([] { on_exit(wait_for_daemons, nullptr); });  // The last to register runs first.
}

}  // namespace gpusim::python
