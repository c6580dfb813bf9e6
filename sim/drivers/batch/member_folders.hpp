#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/config/sweep.hpp"

// A member is known by its values, which the config.toml in its folder records, and not by its
// number. These functions may open the members' inputs, and so start OpenMP's threads.

namespace gpusim {

/// The config of the run in `folder`, if gpusim wrote one there.
std::optional<Config> config_in(const std::filesystem::path& folder);

/// How a member differs from the run in a folder. Each text is as "generate.seed: is 7, and was 2",
/// or empty.
struct MemberDifference {
  std::string swept_keys;
  std::string other_physics;
  bool drops_a_key = false;  ///< Some of other_physics is left to a default.
  bool ends_later = false;   ///< The run can be continued, and other_physics is not looked at.

  [[nodiscard]] bool is_none() const { return swept_keys.empty() && other_physics.empty(); }

  /// To follow the folder's name.
  [[nodiscard]] std::string describe() const;
};

MemberDifference compare_member(const Sweep& sweep, std::int64_t index,
                                const std::filesystem::path& folder, const Config& written);

/// Throws InputError if the member's folder holds another member, or a run with a key that the
/// member no longer gives. The member's resume refuses any other difference.
void require_own_folder(const Sweep& sweep, std::int64_t index);

/// The member's config. One that is yet to start takes the method, the force and the integrator of
/// the first member's run, where those were defaults of an earlier release: an ensemble must not
/// mix them.
Config member_to_resume(const Sweep& sweep, std::int64_t index);

/// Those that are numbers, flags or choices: a quick way to find the runs that may be a member's.
std::vector<std::string> swept_values(const Sweep& sweep, const Config& config);

}  // namespace gpusim
