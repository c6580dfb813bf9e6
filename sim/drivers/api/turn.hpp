#pragma once

#include <mutex>

#include "kernels/backend/gpu_scope.hpp"

namespace gpusim::api {

/// FFTW's planner, HDF5 and the GPU's constant memory are each one for the whole process.
std::recursive_timed_mutex& turn_mutex();

/// What every call of the library holds: its turn among the threads, and its own GPU.
class Turn {
 public:
  explicit Turn(const Device* device = nullptr) : gpu_(device) {}

 private:
  std::scoped_lock<std::recursive_timed_mutex> lock_{turn_mutex()};
  GpuScope gpu_;
};

}  // namespace gpusim::api
