#pragma once

#include <memory>

#include "io/config/config.hpp"
#include "io/log.hpp"
#include "kernels/backend/device.hpp"
#include "kernels/backend/mpi/ranks.hpp"

namespace gpusim {

/// Opens the device that pipeline.device names, and says which it is. Throws InputError where a GPU
/// is there but does not work, or is missing although it was asked for or granted by a scheduler.
/// The ranks on a node take its GPUs in turn.
std::unique_ptr<Device> open_device(DeviceChoice choice, const Log& log, const Ranks& ranks);

/// Holds OpenMP to this rank's share of the CPUs that Slurm gave the job, and of those that it may
/// run on, unless OMP_NUM_THREADS says otherwise.
void respect_cpu_grant();

/// The speed of a large copy within the device's memory, read plus written, in GB/s.
double measure_copy_speed(Device& device);

/// The one to hold a finished run against. On a GPU it is that, measured once in a process. On the
/// CPU the copy takes no more memory than the run did, or 2 MiB.
double known_copy_speed(Device& device);

/// Its multiply-adds in a second, measured once in a process for each kind of device.
double known_multiply_adds(Device& device);

}  // namespace gpusim
