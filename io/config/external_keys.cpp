#include "io/config/external_keys.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/config/external_kinds.hpp"

namespace gpusim::config {
namespace {

constexpr std::string_view kExternalPrefix = "external.";

struct FileKey {
  std::string_view name, help, default_words;
};

constexpr std::array kFileKeys{
    FileKey{"acceleration", "uniform: a table of t, ax, ay, az", "required"},
    FileKey{"file", "expansion: the particles to fit", "required"},
    FileKey{"trajectory", "A table of t and the centre's x, y, z", "at rest"},
    FileKey{"scale", "A table of t and a factor on the potential", "constant"}};

Names kind_names() {
  Names names;
  for (const auto& [name, kind] : external_kinds()) names.push_back(name);
  return names;
}

std::set<std::string> external_tables(const Document& document) {
  std::set<std::string> tables;
  for (const auto& [table, origin] : document.tables) {
    if (table.starts_with(kExternalPrefix)) tables.insert(table);
  }
  for (const auto& [key, entry] : document.entries) {
    if (key != "external" && !key.starts_with(kExternalPrefix)) continue;
    const std::string table = key.substr(0, key.rfind('.'));
    if (table == "external")
      document.fail(key, "expected a table with a name, headed as [external.halo]");
    tables.insert(table);
  }
  return tables;
}

void reject_other_keys(const Document& document, const std::string& table,
                       const ExternalKind& kind) {
  Names names;
  for (const ExternalKind::Key& key : kind.keys) names.push_back(key.name);
  if (!kind.file_key.empty()) names.push_back(kind.file_key);
  names.insert(names.end(), {"centre", "trajectory", "scale"});
  const std::string prefix = table + '.';
  for (auto entry = document.entries.lower_bound(prefix);
       entry != document.entries.end() && entry->first.starts_with(prefix); ++entry) {
    const std::string name = entry->first.substr(prefix.size());
    const bool is_own = name.find('.') == std::string::npos;  // Else of a table with a longer name.
    if (is_own && name != "kind" && std::ranges::count(names, name) == 0) {
      document.fail(entry->first, fmt::format(R"(unknown key; kind = "{}" takes {})", kind.name,
                                              fmt::join(names, ", ")));
    }
  }
}

ExternalConfig read_external(const Document& document, const std::string& table) {
  KeyReader keys(document);
  const Names names = kind_names();
  const std::optional<std::size_t> index = keys.choice(table + ".kind", names);
  if (!index)
    document.fail(table + ".kind", fmt::format("missing; one of {}", fmt::join(names, ", ")));
  const ExternalKind& kind = external_kinds().at(names[*index]);
  reject_other_keys(document, table, kind);

  ExternalConfig external{kind.name};
  const std::string missing = fmt::format(R"(missing; kind = "{}" needs it)", kind.name);
  for (const auto& [name, range, usual, is_optional] : kind.keys) {
    const std::string key = fmt::format("{}.{}", table, name);
    const std::optional<double> given = keys.number(key, range);
    if (!given && !usual && !is_optional) document.fail(key, missing);
    if (given || usual) external.values[name] = given ? *given : *usual;
  }
  for (const FileKey& file : kFileKeys) {
    const std::string name(file.name), key = fmt::format("{}.{}", table, name);
    if (external.values.contains(name)) continue;  // A program's own kind may have such a number.
    if (const auto given = document.entries.find(key); given != document.entries.end()) {
      const Entry& entry = given->second;
      if (entry.is_list ||
          !(entry.items[0].bare || std::holds_alternative<std::string>(entry.items[0].value))) {
        document.fail(
            key, name == "file"
                     ? "expected the path of a file"
                     : "expected the path of a text table; for a constant, give it two equal rows");
      }
    }
    if (const auto path = keys.path(key)) {
      document.require_utf8(key, {path->string()});
      external.files[name] = *path;
    } else if (name == kind.file_key) {
      document.fail(key, missing);
    }
  }
  const std::vector<double> centre = keys.vector(table + ".centre");
  std::ranges::copy(centre, external.centre.begin());
  external.has_centre = !centre.empty() || !kind.finds_centre;
  if (external.files.contains("trajectory") && external.centre != std::array<double, 3>{})
    document.fail(table + ".centre", "the trajectory gives the centre; leave out one of the two");
  return external;
}

Value get_external(const Config& config, const Key& key) {
  const auto table = config.external.find(key.table);
  if (table == config.external.end()) return {};
  const auto& [kind, values, centre, files, has_centre] = table->second;
  if (key.name == "kind") return {kind};
  if (key.name == "centre") return has_centre ? Value{centre[0], centre[1], centre[2]} : Value();
  if (key.accepts.type == KeyType::path) {
    const auto file = files.find(key.name);
    return file == files.end() ? Value() : Value{file->second.string()};
  }
  const auto value = values.find(std::string(key.name));
  return value == values.end() ? Value() : Value{value->second};
}

}  // namespace

ExternalTables read_externals(const Document& document) {
  ExternalTables externals;
  for (const std::string& table : external_tables(document))
    externals[table] = read_external(document, table);
  return externals;
}

std::vector<Key> external_keys(std::string_view table) {
  std::vector<Key> keys;
  const auto add = [&](std::string_view name, Accepts accepts, std::string_view help) -> Key& {
    Key& key = keys.emplace_back("external.", Member{get_external, nullptr}, accepts, help);
    key.table = table;
    key.name = name;
    return key;
  };
  add("kind", {KeyType::text},
      "bar, expansion, hernquist, logarithmic, milky_way, miyamoto_nagai, nfw, plummer, uniform, "
      "or a program's own")
      .default_words = "required";
  for (const auto& [kind_name, kind] : external_kinds()) {
    for (const auto& [name, range, usual, is_optional] : kind.keys) {
      if (const auto known = std::ranges::find(keys, name, &Key::name); known != keys.end()) {
        known->accepts.range.includes_low |= range.includes_low;
        continue;
      }
      Key& key = add(name, Accepts::number(range), "Of the kinds that take it, in the run's units");
      key.default_number = usual;
      key.default_words = usual ? "" : is_optional ? "by the file" : "required";
    }
  }
  add("centre", Accepts::number().list(), "x, y, z, about the input's origin").default_words =
      "the origin";
  for (const FileKey& file : kFileKeys)
    add(file.name, {KeyType::path}, file.help).default_words = file.default_words;
  return keys;
}

std::vector<Key> external_keys(const Config& config) {
  std::vector<Key> keys;
  for (const auto& [table, external] : config.external)
    std::ranges::copy(external_keys(table), std::back_inserter(keys));
  // A table holds the defaults of its kind already, and those of other kinds are not its own.
  for (Key& key : keys) key.default_number.reset();
  return keys;
}

std::vector<Key> with_external_keys(std::vector<Key> keys, const Config& one, const Config& other) {
  std::ranges::copy(external_keys(one), std::back_inserter(keys));
  for (const Key& key : external_keys(other)) {
    if (!one.external.contains(key.table)) keys.push_back(key);
  }
  return keys;
}

}  // namespace gpusim::config
