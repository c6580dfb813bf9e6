#include <algorithm>
#include <climits>
#include <cstdlib>
#include <stdexcept>

#include <mpi.h>
#include <sched.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "kernels/ranks/world.hpp"

// The only file that sees MPI. A call that fails there ends the job, as is MPI's default.

namespace gpusim {
namespace {

constexpr int kNobody = INT_MAX;

bool is_started = false;
Ranks on_node;
int on_own_cores = 1;
int culprit = kNobody;  ///< The first rank that is known to have failed.

void find_culprit(int candidate) {
  MPI_Allreduce(&candidate, &culprit, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
}

Ranks ranks_of(MPI_Comm group) {
  Ranks ranks;
  MPI_Comm_rank(group, &ranks.rank);
  MPI_Comm_size(group, &ranks.count);
  return ranks;
}

int count_on_own_cores(MPI_Comm node) {
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> all(on_node.count);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, node);
  const auto count = std::ranges::count_if(all, [&](cpu_set_t cores) {
    CPU_AND(&cores, &cores, &own);
    return CPU_COUNT(&cores) > 0;
  });
  return std::max(static_cast<int>(count), 1);
}

void reduce(const Ranks& ranks, std::span<std::uint64_t> words, MPI_Op operation) {
  if (!ranks.are_several()) return;
  ranks.check_in();
  MPI_Allreduce(MPI_IN_PLACE, words.data(), static_cast<int>(words.size()), MPI_UINT64_T, operation,
                MPI_COMM_WORLD);
}

/// As MPI's calls for lists of several lengths take them.
struct Parts {
  std::vector<int> counts, starts;

  explicit Parts(const Counts& wide) : counts(wide.begin(), wide.end()) {
    const Counts wide_starts = Ranks::starts_of(wide);
    if (wide_starts.back() > INT_MAX) {
      throw std::runtime_error("a rank has 2^31 items or more to exchange: use more ranks");
    }
    starts.assign(wide_starts.begin(), wide_starts.end());
  }
};

}  // namespace

Ranks start_ranks() {
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  is_started = true;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  on_node = ranks_of(node);
  on_own_cores = count_on_own_cores(node);
  MPI_Comm_free(&node);
  return ranks_of(MPI_COMM_WORLD);
}

int end_ranks(const Ranks& ranks, const Ending& own, void (*report)(const std::string&)) {
  if (!is_started) {
    if (own.fault) report(*own.fault);
    return own.status;
  }
  if (culprit == kNobody) find_culprit(own.fault ? ranks.rank : kNobody);
  if (culprit == ranks.rank) {
    report(*own.fault + (ranks.is_first() ? "" : " (on rank " + std::to_string(culprit) + ")"));
  }
  int status = own.status;
  MPI_Bcast(&status, 1, MPI_INT, culprit == kNobody ? 0 : culprit, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);  // mpirun kills the rest at the first exit that is not 0.
  MPI_Finalize();
  return status;
}

Ranks node_ranks() { return on_node; }
int ranks_on_own_cores() { return on_own_cores; }

bool mpi_reaches_gpu() {
  for (const char* name : {"GPUSIM_CUDA_AWARE", "MPICH_GPU_SUPPORT_ENABLED"}) {
    if (const char* choice = std::getenv(name)) return std::atoi(choice) != 0;
  }
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return is_started && MPIX_Query_cuda_support() != 0;
#else
  return false;
#endif
}

void Ranks::check_in() const {
  if (!are_several()) return;
  find_culprit(kNobody);
  if (culprit != kNobody) throw PeerFailed();
}

void Ranks::sum_all(std::span<std::uint64_t> words) const { reduce(*this, words, MPI_SUM); }
void Ranks::max_all(std::span<std::uint64_t> words) const { reduce(*this, words, MPI_MAX); }

std::vector<std::string> Ranks::gather(const std::string& text) const {
  if (!are_several()) return {text};
  const Parts parts(swap_counts(Counts(count, std::ssize(text))));
  std::string all(parts.starts.back(), '\0');
  check_in();
  MPI_Allgatherv(text.data(), parts.counts[rank], MPI_BYTE, all.data(), parts.counts.data(),
                 parts.starts.data(), MPI_BYTE, MPI_COMM_WORLD);
  std::vector<std::string> texts(count);
  for (int from = 0; from < count; ++from) {
    texts[from] = all.substr(parts.starts[from], parts.counts[from]);
  }
  return texts;
}

Counts Ranks::swap_counts(const Counts& sent) const {
  Counts received = sent;
  if (!are_several()) return received;
  check_in();
  MPI_Alltoall(sent.data(), 1, MPI_INT64_T, received.data(), 1, MPI_INT64_T, MPI_COMM_WORLD);
  return received;
}

void Ranks::exchange(const void* out, const Counts& sent, void* in, const Counts& received,
                     std::size_t item_bytes) const {
  if (!are_several()) return;
  Parts from(sent);
  Parts to(received);
  from.counts[rank] = to.counts[rank] = 0;
  check_in();
  MPI_Datatype item = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(static_cast<int>(item_bytes), MPI_BYTE, &item);
  MPI_Type_commit(&item);
  MPI_Alltoallv(out, from.counts.data(), from.starts.data(), item, in, to.counts.data(),
                to.starts.data(), item, MPI_COMM_WORLD);
  MPI_Type_free(&item);
}

}  // namespace gpusim
