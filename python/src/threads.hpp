#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include <nanobind/nanobind.h>

// The GIL and the library's turn, through Ctrl-C, fork and exit. A call gives up the GIL before it
// waits for its turn, since the call whose turn it is may need the GIL.

namespace gpusim::python {

/// Releases the GIL. Unlike nanobind's guard, it is safe in a daemon thread while Python exits.
class NoGil {
 public:
  NoGil();
  NoGil(const NoGil&) = delete;
  NoGil& operator=(const NoGil&) = delete;
  ~NoGil();
};

/// Releases the GIL and waits for the turn. It throws what a signal's handler raises meanwhile.
class InTurn {
 public:
  InTurn();
  InTurn(const InTurn&) = delete;
  InTurn& operator=(const InTurn&) = delete;
  ~InTurn();

 private:
  NoGil released_;
  std::unique_lock<std::recursive_timed_mutex> lock_;
};

/// Within either guard: takes the GIL, runs the handlers of signals, and then does `work`.
void call_python(const std::function<void()>& work = {});

/// Destroys a simulation or a model now, or else leaves that to the call whose turn it is.
void drop(std::shared_ptr<void> object);

void handle_fork_and_exit();

}  // namespace gpusim::python
