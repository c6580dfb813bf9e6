#pragma once

#include <memory>
#include <vector>

#include "kernels/backend/buffer.hpp"
#include "kernels/hermite/stars.hpp"

// The loop over blocks: the stars whose steps end at one time. Each star's sums have an order that
// depends only on the number of stars and on the size of its block.

namespace gpusim::hermite {

class BlockStepsOnCpu {
 public:
  Progress operator()(const Task& task);

 private:
  std::vector<std::int64_t> block_;
  std::vector<double> ages_, sums_;
};

/// One kernel takes all the blocks of a task.
class BlockStepsOnGpu {
 public:
  BlockStepsOnGpu(Device& device, std::int64_t count);
  Progress operator()(const Task& task);

  /// What its threads share.
  struct Board {
    Ticks next[3];  ///< These go round, so that one can be reset while another is read.
    std::uint32_t block_size[3];
    Progress progress;
  };

 private:
  Device* device_;
  Buffer<std::uint32_t> block_;
  Buffer<double> partial_sums_;
  Buffer<Board> board_;
};

}  // namespace gpusim::hermite
