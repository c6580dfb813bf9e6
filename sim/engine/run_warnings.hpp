#pragma once

#include <string>
#include <vector>

#include "io/log.hpp"
#include "kernels/backend/mpi/ranks.hpp"

namespace gpusim {

/// The warnings of a run, from all its ranks. Each is in the log. Those about the config or the
/// machine are raised by every process for which they hold, and those of a check go with the check.
/// The rest are of *events*, which a resumed run repeats. Every call is collective.
class RunWarnings {
 public:
  /// `log` must outlive it.
  RunWarnings(const Log& log, const Ranks& ranks) : log_(log), ranks_(ranks) {}

  /// All so far.
  const std::vector<std::string>& collect();

  /// Says that those since the last call of any method are of no event.
  void keep_to_this_process();

  /// `of_checks` are the texts of the run's checks.
  std::vector<std::string> events(const std::vector<std::string>& of_checks);

  /// Raises an earlier process's again, unless this one has raised them itself.
  void repeat(const std::vector<std::string>& earlier);

 private:
  const Log& log_;
  Ranks ranks_;
  std::vector<std::string> all_;
  std::vector<std::string> of_this_process_;
};

}  // namespace gpusim
