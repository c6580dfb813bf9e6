#pragma once

#include <string>
#include <vector>

#include "io/log.hpp"
#include "kernels/backend/mpi/ranks.hpp"

namespace gpusim {

/// The warnings of a run, from all its ranks and all its processes. Each is in the log.
class RunWarnings {
 public:
  /// `log` must outlive it.
  RunWarnings(const Log& log, const Ranks& ranks) : log_(log), ranks_(ranks) {}

  /// All so far. Both calls are collective.
  const std::vector<std::string>& collect();

  /// Raises an earlier process's again, unless this one has raised them itself.
  void repeat(const std::vector<std::string>& earlier);

 private:
  const Log& log_;
  Ranks ranks_;
  std::vector<std::string> all_;
};

}  // namespace gpusim
