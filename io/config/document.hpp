#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gpusim::config {

/// std::monostate stands for what no key takes: a date, a table, or a list inside a list.
using Scalar = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

struct Item {
  Scalar value;
  std::string spelling;  ///< For messages.
  bool bare = false;     ///< Typed without quotes in --set, so `spelling` may serve as text.
  std::optional<std::vector<Item>> inner{};   ///< Of a list inside a list, which [sweep] takes.
  std::optional<std::vector<Item>> fields{};  ///< Of a table inside a list, in the order written.
  std::string name{};                         ///< Of such a field, as "table.key".
};

/// The value of one key.
struct Entry {
  std::vector<Item> items;  ///< Exactly one, unless this is a list.
  bool is_list = false;
  std::string origin;            ///< "run.toml:12" or "--set".
  std::filesystem::path folder;  ///< What a path in this value is relative to.
  std::int64_t place = 0;        ///< Ascends through the file, and then the overrides.
};

/// A config file with its overrides applied, before any key is understood.
struct Document {
  std::string name;
  std::filesystem::path folder;
  std::map<std::string, Entry> entries;       ///< By "table.key".
  std::map<std::string, std::string> tables;  ///< The origin of each table, empty ones too.

  /// Whether it has both time.steps and time.accuracy. Otherwise each replaces the other.
  [[nodiscard]] bool has_long_steps() const {
    return entries.contains("time.steps") && entries.contains("time.accuracy");
  }

  /// Throws an InputError that names `key` and, if it was given, where.
  [[noreturn]] void fail(const std::string& key, std::string_view problem) const;

  /// Fails on a path that TOML cannot hold, as one in a folder with a Latin-1 name.
  void require_utf8(const std::string& key, const std::vector<Scalar>& values) const;
};

/// A value as --set takes it, with or without quotes.
Entry parse_entry(std::string_view text);

/// Of TOML in memory, which messages call `name`. Throws InputError.
Document parse_document(std::string_view text, const std::string& name);

/// Of a user's config in memory, whose paths are relative to the working directory.
Document parse_document(std::string_view text, const std::string& name,
                        const std::vector<std::string>& overrides);

/// Throws InputError on a file that cannot be read or is not TOML, or on a malformed override.
Document read_document(const std::filesystem::path& file,
                       const std::vector<std::string>& overrides);

}  // namespace gpusim::config
