#include "kernels/backend/mpi/world.hpp"

// Takes the place of with_mpi.cpp. There is never more than one rank.

namespace gpusim {

Ranks start_ranks() {
  throw NoMpi(
      "this gpusim was built without MPI, and runs only as one process; for separate runs, set "
      "GPUSIM_MPI=0");
}

int end_ranks(const Ranks& /*ranks*/, const Ending& own, void (*report)(const std::string&)) {
  if (own.fault) report(*own.fault);
  return own.status;
}

RankGroup::RankGroup(int /*fortran_handle*/) {
  throw NoMpi("this gpusim was built without MPI, and takes no communicator");
}
RankGroup::~RankGroup() = default;
Ending RankGroup::share_failure(const Ending& own) const { return own; }

Ranks node_ranks() { return {}; }
Ranks node_ranks(const Ranks& /*ranks*/) { return {}; }
int ranks_on_own_cores() { return 1; }
bool mpi_reaches_gpu() { return false; }
double take_waiting_ms() { return 0; }

void Ranks::check_in() const {}
void Ranks::sum_all(std::span<std::uint64_t> /*words*/) const {}
void Ranks::max_all(std::span<std::uint64_t> /*words*/) const {}
std::vector<std::string> Ranks::gather(const std::string& text) const { return {text}; }
Counts Ranks::swap_counts(const Counts& sent) const { return sent; }
void Ranks::exchange(const void* /*out*/, const Counts& /*sent*/, void* /*in*/,
                     const Counts& /*received*/, std::size_t /*item_bytes*/) const {}

}  // namespace gpusim
