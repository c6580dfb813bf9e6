#pragma once

#include "io/config/config.hpp"
#include "io/log.hpp"

namespace gpusim::api {

/// Without what is the command's alone. The outputs that would be files then need no memory.
inline Config for_library(Config config, const Log& log) {
  if (config.has_sweep) log.warn("leaving out [sweep], whose members only `gpusim sweep` runs");
  if (!config.pipeline.plugins.empty())
    log.warn("leaving out pipeline.plugins, which only the command loads");
  OutputConfig& output = config.output;
  output.snapshots = output.power_spectrum = output.images = false;
  output.halos = output.merger_trees;
  output.frames_every = 0;
  return config;
}

}  // namespace gpusim::api
