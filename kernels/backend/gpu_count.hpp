#pragma once

namespace gpusim {

/// How many GPUs are visible. It starts CUDA, after which a forked process cannot use that.
int count_gpus();

}  // namespace gpusim
