#pragma once

#include "io/config/config.hpp"
#include "io/config/key_reader.hpp"

namespace gpusim::config {

CheckpointConfig read_checkpoint(KeyReader& keys);

SlurmConfig read_slurm(KeyReader& keys, DeviceChoice device);

}  // namespace gpusim::config
