#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "kernels/backend/mpi/ranks.hpp"

// The start and the end of a process among others, and what it knows of its node.

namespace gpusim {

/// Whether mpirun or srun started this process as one of several, and GPUSIM_MPI is not 0.
bool is_launched_with_others();

class NoMpi : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Starts MPI. Throws NoMpi if this build has none.
Ranks start_ranks();

/// How a process ends.
struct Ending {
  int status = 0;
  std::optional<std::string> fault{};
};

/// Every rank calls it last, also after PeerFailed. It reports the fault of the first rank that has
/// one, and once all are done, returns the same status to all.
int end_ranks(const Ranks& ranks, const Ending& own, void (*report)(const std::string& fault));

/// Among the ranks on this node; one alone until start_ranks().
Ranks node_ranks();

/// Likewise, among those of any group.
Ranks node_ranks(const Ranks& ranks);

/// The processes of a communicator of a program that has started MPI itself. Their messages go
/// through a duplicate of it. Every call is collective.
class RankGroup {
 public:
  /// From MPI_Comm_c2f's value. Throws NoMpi if this build has none, or MPI is not started.
  explicit RankGroup(int fortran_handle);
  RankGroup(const RankGroup&) = delete;
  RankGroup& operator=(const RankGroup&) = delete;
  ~RankGroup();

  [[nodiscard]] const Ranks& ranks() const { return ranks_; }

  /// After an exception of its own, or PeerFailed, each rank calls it with its fault if it has one.
  /// All get the status and the fault of the first rank that failed, and can then go on together.
  [[nodiscard]] Ending share_failure(const Ending& own) const;

 private:
  Ranks ranks_;
};

/// How many ranks may run on the cores that this one may, itself included.
int ranks_on_own_cores();

/// Whether MPI reads and writes a GPU's memory. GPUSIM_CUDA_AWARE, 0 or 1, overrides its own word.
bool mpi_reaches_gpu();

/// How long collective calls have waited for other ranks to come, since the last call.
double take_waiting_ms();

}  // namespace gpusim
