#pragma once

#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace gpusim::legacy {

/// The named entries of a checkpoint of version 1, which ed31198 wrote, from its state's bytes.
nlohmann::json upgrade_checkpoint(std::string_view state);

}  // namespace gpusim::legacy
