#include "kernels/backend/mpi/launch.hpp"

#include <cstdlib>
#include <string_view>

#include "kernels/backend/mpi/world.hpp"

namespace gpusim {
namespace {

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

Launch stated_by(const char* name, bool has_pmi) {
  const char* const size = std::getenv(name);
  return {std::atoi(size) > 1 ? std::atoi(size) : 1, std::string(name) + '=' + size, has_pmi};
}

}  // namespace

Launch find_launch() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (is_set(name)) return stated_by(name, true);
  }
  const bool has_pmi = is_set("PMIX_RANK") || is_set("PMI_RANK");
  // A shell from `srun --pty` has the step's settings too, but what it starts runs alone.
  if (is_set("SLURM_STEP_NUM_TASKS") && (has_pmi || !is_set("SLURM_PTY_PORT"))) {
    return stated_by("SLURM_STEP_NUM_TASKS", has_pmi);
  }
  return {has_pmi ? 0 : 1, "", has_pmi};
}

bool is_launched_with_others() {
  const char* const choice = std::getenv("GPUSIM_MPI");
  return (choice == nullptr || std::string_view(choice) != "0") && find_launch().processes != 1;
}

std::string launcher_mismatch(const Launch& launch, const std::string& library) {
  const std::string who = is_set("OMPI_COMM_WORLD_SIZE") ? "Open MPI's mpirun"
                          : is_set("HYDI_CONTROL_FD") || is_set("MPI_LOCALNRANKS")
                              ? "MPICH's or Intel MPI's mpiexec"
                          : is_set("SLURM_STEP_NUM_TASKS") ? "srun"
                                                           : "the launcher";
  return who + " started " + std::to_string(launch.processes) + " processes (" + launch.setting +
         "), but gpusim's MPI, " + library +
         ", cannot join them into one run; use that MPI's own mpirun, or srun with an --mpi plugin "
         "that it supports, such as --mpi=pmix. For separate runs, set GPUSIM_MPI=0";
}

}  // namespace gpusim
