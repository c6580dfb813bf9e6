#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "io/config/sweep.hpp"

namespace gpusim {

/// The particle file or spectrum table that a member names, if its keys go together.
std::optional<std::filesystem::path> named_input(const Sweep& sweep, std::int64_t index);

/// Every file that a sweep or any of its members reads. The checks throw InputError.
class SweepInputs {
 public:
  /// Opens the inputs, and so may start OpenMP's threads.
  explicit SweepInputs(const Sweep& sweep);

  /// That a fresh run in `folder` would remove or replace none.
  void require_safe_to_overwrite(const std::filesystem::path& folder) const;

  void require_none_in(const std::filesystem::path& folder, std::string_view why) const;

 private:
  void add(const std::filesystem::path& file);

  /// Each by the real path of its folder; a link also by that of its target's.
  std::map<std::filesystem::path, std::vector<std::filesystem::path>> by_folder_;
};

}  // namespace gpusim
