#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "io/config/key.hpp"
#include "io/config/sweep.hpp"

namespace gpusim::config {

// The members that sweep.members lists. Each function throws InputError.

/// From a list of tables in the config.
SweepAxis members_in_config(const Entry& list);

/// Its titles may also name the keys `more`.
SweepAxis read_member_file(const std::filesystem::path& file, const PipelineChoices& choices,
                           const std::vector<Key>& more = {});

/// From the bytes of such a file, which messages call `name`.
SweepAxis parse_member_file(std::string_view bytes, const std::string& name,
                            const PipelineChoices& choices, const std::vector<Key>& more = {});

}  // namespace gpusim::config
