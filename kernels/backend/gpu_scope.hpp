#pragma once

#include "kernels/backend/device.hpp"

namespace gpusim {

/// The current GPU belongs to the thread, and every library on that thread shares it. While this
/// lives it is `device`, if that is a GPU, or the one that open_gpu() opens. Then it is the
/// caller's again.
class GpuScope {
 public:
  explicit GpuScope(const Device* device = nullptr);
  GpuScope(const GpuScope&) = delete;
  GpuScope& operator=(const GpuScope&) = delete;
  ~GpuScope();

 private:
  void* callers_context_ = nullptr;
};

/// It does nothing for the CPU. If it fails, so does the next checked call.
void make_current(const Device& device);

}  // namespace gpusim
