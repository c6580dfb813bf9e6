#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace gpusim::legacy {

/// The named entries of a checkpoint of version 1, which ed31198 wrote, from its state's bytes.
nlohmann::json upgrade_checkpoint(std::string_view state);

/// The warnings to repeat from entries that do not tell those of events from the rest.
std::vector<std::string> event_warnings(const nlohmann::json& entries);

}  // namespace gpusim::legacy
