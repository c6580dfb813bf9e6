#include "io/config/document.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <optional>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "io/config/limits.hpp"
#include "io/error.hpp"
#include "io/text/encoding.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view override_origin = "--set";
constexpr std::string_view not_utf8 = "it is not UTF-8, so config.toml cannot record it; rename it";

std::string read_text(const fs::path& file, const std::string& name) {
  constexpr std::streamsize size_limit = kMostConfigBytes;
  std::ifstream stream(file, std::ios::binary);
  std::string text(size_limit, '\0');
  stream.read(text.data(), size_limit);
  if (!stream.is_open() || stream.bad()) {
    throw InputError(fmt::format("{}: cannot read the config: {}", name, std::strerror(errno)));
  }
  text.resize(stream.gcount());
  text = decode_text(text);
  if (!stream.eof() || text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: not a config, which is UTF-8 text under 1 MiB", name));
  }
  return text;
}

std::int64_t place_of(const toml::node& node) {
  return (std::int64_t{node.source().begin.line} << 20) + node.source().begin.column;
}

Item to_item(const toml::node& node);

void add_fields(std::vector<Item>& fields, const toml::table& table, const std::string& prefix) {
  std::vector<std::pair<std::string, const toml::node*>> written;
  for (const auto& [key, node] : table) written.emplace_back(key.str(), &node);
  std::ranges::stable_sort(written, {}, [](const auto& one) { return place_of(*one.second); });
  for (const auto& [key, node] : written) {
    // Cut short, lest it be copied for each key below it. It is refused for its length.
    const std::string name = (prefix + key).substr(0, kLongestKey + 1);
    if (const auto* inner = node->as_table()) {
      add_fields(fields, *inner, name + '.');
    } else {
      fields.emplace_back(to_item(*node)).name = name;
    }
  }
}

Item to_item(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return {flag->get(), fmt::format("{}", flag->get())};
  if (const auto* whole = node.as_integer()) return {whole->get(), fmt::format("{}", whole->get())};
  if (const auto* real = node.as_floating_point()) {
    return {real->get(), fmt::format("{}", real->get())};
  }
  if (const auto* text = node.as_string()) {
    return {text->get(), in_quotes(text->get())};
  }
  if (const auto* list = node.as_array()) {
    Item item{{}, "a list", false, std::vector<Item>()};
    for (const toml::node& element : *list) item.inner->push_back(to_item(element));
    return item;
  }
  if (const auto* table = node.as_table()) {
    Item item{{}, "a table"};
    add_fields(item.fields.emplace(), *table, "");
    return item;
  }
  return {{}, "a date or a time of day"};
}

void add_entry(Document& document, const std::string& key, Entry entry) {
  check_key(key, entry.origin);
  check_items(entry.items, key, entry.origin);
  document.entries[key] = std::move(entry);
}

Entry to_entry(const toml::node& node, std::string origin, const fs::path& folder) {
  Entry entry{{}, node.is_array(), std::move(origin), folder};
  entry.place = place_of(node);
  if (const auto* list = node.as_array()) {
    for (const toml::node& element : *list) entry.items.push_back(to_item(element));
  } else {
    entry.items.push_back(to_item(node));
  }
  return entry;
}

/// The keys of `table`, whose name is `parent`, unless it is the whole file.
void add_table(Document& document, const toml::table& table,
               const std::optional<std::string>& parent = {}) {
  // A swept key may be without quotes, as in generate.seed = [1, 2].
  const bool is_swept =
      parent == "sweep" || parent == "sweep.external" || parent == "sweep.generate";
  for (const auto& [name, node] : table) {
    const std::string key = (parent ? *parent + '.' : "") + std::string(name.str());
    const std::string origin = fmt::format("{}:{}", document.name, node.source().begin.line);
    const bool has_tables = !parent || parent == "external";
    const bool is_part = parent == "generate" && node.is_table() && !node.as_table()->empty();
    if (!node.is_table() || !(has_tables || is_swept || is_part) || key == "sweep.members") {
      add_entry(document, key, to_entry(node, origin, document.folder));
      continue;
    }
    check_key(key, origin);
    if (has_tables) document.tables[key] = origin;
    add_table(document, *node.as_table(), key);
  }
}

/// The table {value = ...}, if `text` is one TOML value and nothing else.
std::optional<toml::table> parse_value(std::string_view text) {
  if (first_excess(text)) return std::nullopt;
  try {
    // Inside braces, a '#' or a line break cannot hide the rest of the text.
    toml::table root = toml::parse(fmt::format("table = {{value = {}}}", text));
    if (root.size() == 1 && root["table"].as_table()->size() == 1) return *root["table"].as_table();
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

Item override_item(std::string_view text) {
  Item item{std::string(text), {}};
  if (const auto parsed = parse_value(text)) {
    item = to_item(*parsed->get("value"));
    if (std::holds_alternative<std::string>(item.value)) return item;
  } else if (const auto number = parse_number(text)) {
    item.value = *number;
  } else if (const std::string word = lower_case(text); word == "true" || word == "false") {
    item.value = word == "true";
  }
  item.spelling = text;
  item.bare = true;
  return item;
}

Entry override_entry(std::string_view text) {
  Entry entry{{}, false, std::string(override_origin), fs::current_path()};
  if (!text.starts_with('[') || !text.ends_with(']')) {
    entry.items.push_back(override_item(text));
    return entry;
  }
  if (const auto parsed = parse_value(text)) {
    return to_entry(*parsed->get("value"), entry.origin, entry.folder);
  }
  // A list whose quotes the shell has removed.
  entry.is_list = true;
  std::string_view rest = text.substr(1, text.size() - 2);
  while (!trimmed(rest).empty()) {
    const std::size_t comma = rest.find(',');
    entry.items.push_back(override_item(trimmed(rest.substr(0, comma))));
    rest.remove_prefix(comma == std::string_view::npos ? rest.size() : comma + 1);
  }
  return entry;
}

void add_override(Document& document, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  std::string key(trimmed(assignment.substr(0, equals)));
  std::erase(key, '"');  // As in sweep."generate.seed".
  if (equals == std::string_view::npos || key.empty()) {
    throw InputError(fmt::format("--set {}: expected table.key=value", one_line(assignment)));
  }
  if (!is_utf8(assignment)) {
    throw InputError(fmt::format("--set {}: {}", one_line(assignment), not_utf8));
  }
  Entry entry = override_entry(trimmed(assignment.substr(equals + 1)));
  entry.place = document.entries.contains(key)
                    ? document.entries.at(key).place
                    : (std::int64_t{1} << 48) + std::ssize(document.entries);
  if (key.starts_with("generate.") && !entry.is_list && entry.items.front().fields) {
    for (const Item& field : *entry.items.front().fields)  // A part of a galaxy.
      add_entry(document, key + '.' + field.name, {{field}, false, entry.origin, entry.folder});
  } else {
    add_entry(document, key, std::move(entry));
  }
  if (const std::size_t dot = key.find('.'); dot != std::string::npos) {
    document.tables.emplace(key.substr(0, dot), override_origin);
  }
}

/// For two keys that stand for each other.
void let_override_replace(Document& document, const std::string& key, const std::string& rival) {
  const auto is_override = [&](const std::string& name) {
    return document.entries.contains(name) && document.entries.at(name).origin == override_origin;
  };
  if (is_override(key) && !is_override(rival)) document.entries.erase(rival);
}

void add_overrides(Document& document, const std::vector<std::string>& overrides) {
  const bool keeps_both = document.has_long_steps();
  for (const std::string& assignment : overrides) add_override(document, assignment);
  if (keeps_both) return;
  let_override_replace(document, "time.steps", "time.accuracy");
  let_override_replace(document, "time.accuracy", "time.steps");
}

/// Line `number` of `text`, which shows the key that a syntax error belongs to.
std::string_view line_of(std::string_view text, std::size_t number) {
  constexpr std::size_t longest = 100;
  for (; number > 1 && text.find('\n') != std::string_view::npos; --number) {
    text.remove_prefix(text.find('\n') + 1);
  }
  return trimmed(text.substr(0, std::min(text.find('\n'), longest)));
}

/// Bytes that do not decode may only stand in comments.
void refuse_undecoded(const toml::node& node, std::string_view key = {}) {
  if (key.find(kUndecoded) != key.npos ||
      node.value_or(std::string_view()).find(kUndecoded) != key.npos) {
    throw toml::parse_error(kNotUnicode.data(), node.source());
  }
  if (const auto* list = node.as_array()) {
    for (const toml::node& element : *list) refuse_undecoded(element);
  } else if (const auto* table = node.as_table()) {
    for (const auto& [name, value] : *table) refuse_undecoded(value, name.str());
  }
}

void add_text(Document& document, std::string_view text) {
  if (const auto excess = first_excess(text)) {
    throw InputError(fmt::format("{}:{}: {}", document.name, excess->line, excess->what));
  }
  try {
    const toml::table table = toml::parse(text);
    refuse_undecoded(table);
    add_table(document, table);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    const std::string_view shown = line_of(text, line);
    const bool is_undecoded = shown.substr(0, shown.find('#')).find(kUndecoded) != shown.npos;
    throw InputError(
        one_line(fmt::format("{}:{}: not valid TOML at `{}`: {}", document.name, line, shown,
                             is_undecoded ? kNotUnicode : error.description())));
  }
}

}  // namespace

void Document::fail(const std::string& key, std::string_view problem) const {
  std::string_view origin = name;
  if (const auto table = tables.find(key); table != tables.end()) origin = table->second;
  if (const auto entry = entries.find(key); entry != entries.end()) origin = entry->second.origin;
  throw InputError(one_line(fmt::format("{}: {}: {}", origin, key, problem)));
}

void Document::require_utf8(const std::string& key, const std::vector<Scalar>& values) const {
  for (const Scalar& value : values) {
    const auto* text = std::get_if<std::string>(&value);
    if (text != nullptr && !is_utf8(*text)) fail(key, fmt::format("{}: {}", *text, not_utf8));
  }
}

Entry parse_entry(std::string_view text) { return override_entry(text); }

Document parse_document(std::string_view text, const std::string& name) {
  Document document{name, {}, {}, {}};
  add_text(document, decode_text(text, "?"));  // A stored config may hold a path of any bytes.
  return document;
}

Document parse_document(std::string_view text, const std::string& name,
                        const std::vector<std::string>& overrides) {
  Document document{name, fs::current_path(), {}, {}};
  if (text.size() >= kMostConfigBytes) throw InputError(name + ": too long: the limit is 1 MiB");
  add_text(document, decode_text(text));
  add_overrides(document, overrides);
  return document;
}

Document read_document(const fs::path& file, const std::vector<std::string>& overrides) {
  Document document{one_line(file.string()), {}, {}, {}};
  const std::string text = read_text(file, document.name);
  // A config that arrives through a pipe has no folder of its own.
  document.folder = fs::is_regular_file(file) ? fs::canonical(fs::absolute(file).parent_path())
                                              : fs::current_path();
  add_text(document, text);
  add_overrides(document, overrides);
  return document;
}

}  // namespace gpusim::config
