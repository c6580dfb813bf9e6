#include <cstdlib>
#include <string_view>

#include "kernels/ranks/world.hpp"

namespace gpusim {

bool is_launched_with_others() {
  if (const char* choice = std::getenv("GPUSIM_MPI"); choice && std::string_view(choice) == "0") {
    return false;
  }
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name)) return std::atoi(size) > 1;
  }
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_RANK") == nullptr) return false;
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");  // Other launchers do not say.
  return tasks == nullptr || std::atoi(tasks) > 1;
}

}  // namespace gpusim
