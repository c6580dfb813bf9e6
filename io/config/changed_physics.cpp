#include "io/config/changed_physics.hpp"

#include <set>

#include <fmt/format.h>

#include "io/config/document.hpp"
#include "io/config/value_names.hpp"

namespace gpusim {
namespace {

using config::Document;

bool may_change(const std::string& key) {
  // Output times split steps, and later spectra are compared with the first.
  if (key == "output.times" || key.starts_with("output.power_")) return false;
  return key.starts_with("output.") || key.starts_with("pipeline.") ||
         key.starts_with("checkpoint.") || key == "input.check_mass";
}

std::string spelling(const Document& document, const std::string& key) {
  const auto entry = document.entries.find(key);
  if (entry == document.entries.end()) return "not set";
  std::string text;
  for (const config::Item& item : entry->second.items) {
    text += (text.empty() ? "" : ", ") + item.spelling;
  }
  return entry->second.is_list ? '[' + text + ']' : text;
}

/// The input file that a key names, if it does.
const std::string* named_file(const Document& document, const std::string& key) {
  const auto entry = document.entries.find(key);
  const bool is_path = key == "input.file" || key == "generate.spectrum";
  if (!is_path || entry == document.entries.end() || entry->second.is_list) return nullptr;
  const auto* name = std::get_if<std::string>(&entry->second.items.front().value);
  return name != nullptr && *name != config::built_in_spectrum ? name : nullptr;
}

}  // namespace

std::optional<std::string> changed_physics(std::string_view earlier, std::string_view now,
                                           InputPaths paths) {
  const Document before = config::parse_document(earlier, "the earlier run's config.toml");
  const Document after = config::parse_document(now, "the config");
  std::set<std::string> keys;
  for (const Document* document : {&before, &after}) {
    for (const auto& [key, entry] : document->entries) keys.insert(key);
  }

  // All are named, since one key's default may follow from another key.
  std::string changes;
  for (const std::string& key : keys) {
    const std::string was = spelling(before, key);
    const std::string is = spelling(after, key);
    if (was == is || may_change(key)) continue;
    const std::string* old_file = named_file(before, key);
    std::error_code absent;
    if (old_file != nullptr && named_file(after, key) != nullptr &&
        (paths == InputPaths::ignore || !std::filesystem::exists(*old_file, absent))) {
      continue;
    }
    changes += fmt::format("{}{}: is {}, and was {}", changes.empty() ? "" : "; ", key, is, was);
  }
  return changes.empty() ? std::nullopt : std::optional(changes);
}

}  // namespace gpusim
