#include "io/config/changed_physics.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/config/external_keys.hpp"
#include "io/config/key_table.hpp"

namespace gpusim {
namespace {

/// The input file that a key names, if it does.
const std::string* named_file(const config::Key& key, const config::Value& value) {
  if (key.accepts.type != config::KeyType::path || value.empty()) return nullptr;
  const auto& name = std::get<std::string>(value.front());
  return name != config::built_in_spectrum ? &name : nullptr;
}

}  // namespace

std::optional<std::string> changed_physics(const Config& earlier, const Config& now,
                                           InputPaths paths) {
  // All are named, since one key's default may follow from another key.
  std::set<std::string> changes;
  for (const config::Key& key : config::with_external_keys(config::fixed_keys(), earlier, now)) {
    if (key.may_change_on_resume || (key.is_derived != nullptr && key.is_derived(now))) continue;
    const config::Value was = key.value_or_default_in(earlier);
    const config::Value is = key.value_or_default_in(now);
    if (was == is) continue;
    const std::string* old_file = named_file(key, was);
    std::error_code absent;
    if (old_file != nullptr && named_file(key, is) != nullptr &&
        (paths == InputPaths::ignore || !std::filesystem::exists(*old_file, absent))) {
      continue;
    }
    changes.insert(
        fmt::format("{}: is {}, and was {}", key.full_name(), key.spelling(is), key.spelling(was)));
  }
  if (changes.empty()) return std::nullopt;
  return fmt::format("{}", fmt::join(changes, "; "));
}

std::optional<std::string> changed_physics(std::string_view earlier, std::string_view now,
                                           InputPaths paths) {
  return changed_physics(parse_written_config(earlier), parse_written_config(now), paths);
}

}  // namespace gpusim
