#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "io/config/sweep.hpp"

namespace gpusim {

/// slurm.max_array_size, or else the lesser of the MaxArraySize and max_array_tasks that scontrol
/// shows, or else Slurm's default.
std::int64_t max_array_size(const SlurmConfig& slurm);

/// A job array of `tasks`, of which task t runs the members t, t + tasks, ... with `program`.
std::string slurm_script(const Sweep& sweep, const std::filesystem::path& program,
                         std::int64_t tasks);

}  // namespace gpusim
