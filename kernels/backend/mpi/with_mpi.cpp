#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <utility>

#include <mpi.h>
#include <sched.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "kernels/backend/mpi/launch.hpp"
#include "kernels/backend/mpi/world.hpp"

// The only file that sees MPI. A call that fails there ends the job, as is MPI's default.

namespace gpusim {
namespace {

constexpr int kNobody = INT_MAX;

struct Group {
  MPI_Comm communicator = MPI_COMM_WORLD;
  Ranks on_node{};
  int culprit = kNobody;  ///< The first rank that is known to have failed.

  void find_culprit(int candidate) {
    MPI_Allreduce(&candidate, &culprit, 1, MPI_INT, MPI_MIN, communicator);
  }
};

thread_local double waiting_ms = 0;
bool is_started = false;  ///< By start_ranks().
int on_own_cores = 1;

/// By Ranks::group.
std::map<int, Group>& groups() {
  static auto* const all = new std::map<int, Group>{{0, {}}};  // It outlives a static simulation.
  return *all;
}

Group& group_of(const Ranks& ranks) { return groups().at(ranks.group); }
MPI_Comm communicator_of(const Ranks& ranks) { return group_of(ranks).communicator; }

bool is_mpi_running() {
  int has_begun = 0;
  int has_ended = 0;
  MPI_Initialized(&has_begun);
  MPI_Finalized(&has_ended);
  return has_begun != 0 && has_ended == 0;
}

MPI_Comm split_by_node(MPI_Comm communicator) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  return node;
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
  std::vector<cpu_set_t> all(ranks_of(node).count);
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
                communicator_of(ranks));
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

/// As "Open MPI v4.1.4".
std::string library_name() {
  std::vector<char> text(MPI_MAX_LIBRARY_VERSION_STRING);
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  std::string name(text.data(), std::strcspn(text.data(), ",\n"));
  std::ranges::replace(name, '\t', ' ');
  return name;
}

#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
/// Open MPI 4's MPIX_Query_cuda_support says only what was compiled in. Its settings may turn that
/// off, as conda-forge's do.
bool is_cuda_support_turned_off() {
  int granted = 0;
  if (MPI_T_init_thread(MPI_THREAD_FUNNELED, &granted) != MPI_SUCCESS) return true;
  int index = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  std::uint64_t value = 1;  // Large enough for a bool or an int.
  if (MPI_T_cvar_get_index("opal_cuda_support", &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    value = 0;
    MPI_T_cvar_read(handle, &value);
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return value == 0;
}
#endif

}  // namespace

Ranks start_ranks() {
  const Launch launch = find_launch();
#ifdef OPEN_MPI  // It would abort. Others may have their own way into Slurm.
  if (launch.processes > 1 && !launch.has_pmi)
    throw NoMpi(launcher_mismatch(launch, library_name()));
#endif
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  is_started = true;
  if (launch.processes > 1 && !ranks_of(MPI_COMM_WORLD).are_several()) {
    throw NoMpi(launcher_mismatch(launch, library_name()));
  }
  MPI_Comm node = split_by_node(MPI_COMM_WORLD);
  group_of({}).on_node = ranks_of(node);
  on_own_cores = count_on_own_cores(node);
  MPI_Comm_free(&node);
  return ranks_of(MPI_COMM_WORLD);
}

int end_ranks(const Ranks& ranks, const Ending& own, void (*report)(const std::string&)) {
  if (!is_started) {
    if (own.fault) report(*own.fault);
    return own.status;
  }
  Group& group = group_of(ranks);
  if (group.culprit == kNobody) group.find_culprit(own.fault ? ranks.rank : kNobody);
  const int culprit = group.culprit;
  if (culprit == ranks.rank) {
    report(*own.fault + (ranks.is_first() ? "" : " (on rank " + std::to_string(culprit) + ")"));
  }
  int status = own.status;
  MPI_Bcast(&status, 1, MPI_INT, culprit == kNobody ? 0 : culprit, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);  // mpirun kills the rest at the first exit that is not 0.
  MPI_Finalize();
  return status;
}

RankGroup::RankGroup(int fortran_handle) {
  if (!is_mpi_running()) throw NoMpi("a simulation on a communicator needs MPI_Init first");
  Group group;
  MPI_Comm_dup(MPI_Comm_f2c(fortran_handle), &group.communicator);
  MPI_Comm node = split_by_node(group.communicator);
  group.on_node = ranks_of(node);
  MPI_Comm_free(&node);
  ranks_ = ranks_of(group.communicator);
  ranks_.group = groups().rbegin()->first + 1;
  groups().emplace(ranks_.group, group);
}

RankGroup::~RankGroup() {
  if (is_mpi_running()) MPI_Comm_free(&group_of(ranks_).communicator);
  groups().erase(ranks_.group);
}

Ending RankGroup::share_failure(const Ending& own) const {
  Group& group = group_of(ranks_);
  if (group.culprit == kNobody) group.find_culprit(ranks_.rank);
  const int culprit = std::exchange(group.culprit, kNobody);
  return {ranks_.join(std::vector{own.status})[culprit],
          ranks_.gather(own.fault.value_or(""))[culprit] + " (on rank " + std::to_string(culprit) +
              ")"};
}

Ranks node_ranks() { return node_ranks({}); }
Ranks node_ranks(const Ranks& ranks) { return group_of(ranks).on_node; }
int ranks_on_own_cores() { return on_own_cores; }

bool mpi_reaches_gpu() {
  if (const char* choice = std::getenv("GPUSIM_CUDA_AWARE")) return std::atoi(choice) != 0;
  // Some sites set this for every MPI, but only Cray's heeds it.
  if (library_name().find("CRAY MPICH") != std::string::npos) {
    const char* const choice = std::getenv("MPICH_GPU_SUPPORT_ENABLED");
    return choice != nullptr && std::atoi(choice) != 0;
  }
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  if (!is_mpi_running()) return false;
  static const bool is_on = MPIX_Query_cuda_support() != 0 && !is_cuda_support_turned_off();
  return is_on;
#else
  return false;
#endif
}

double take_waiting_ms() { return std::exchange(waiting_ms, 0); }

void Ranks::check_in() const {
  if (!are_several()) return;
  Group& own = group_of(*this);
  const double start_s = MPI_Wtime();
  own.find_culprit(kNobody);
  waiting_ms += 1e3 * (MPI_Wtime() - start_s);
  if (own.culprit != kNobody) throw PeerFailed();
}

void Ranks::sum_all(std::span<std::uint64_t> words) const { reduce(*this, words, MPI_SUM); }
void Ranks::max_all(std::span<std::uint64_t> words) const { reduce(*this, words, MPI_MAX); }

std::vector<std::string> Ranks::gather(const std::string& text) const {
  if (!are_several()) return {text};
  const Parts parts(swap_counts(Counts(count, std::ssize(text))));
  std::string all(parts.starts.back(), '\0');
  check_in();
  MPI_Allgatherv(text.data(), parts.counts[rank], MPI_BYTE, all.data(), parts.counts.data(),
                 parts.starts.data(), MPI_BYTE, communicator_of(*this));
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
  MPI_Alltoall(sent.data(), 1, MPI_INT64_T, received.data(), 1, MPI_INT64_T,
               communicator_of(*this));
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
                to.starts.data(), item, communicator_of(*this));
  MPI_Type_free(&item);
}

}  // namespace gpusim
