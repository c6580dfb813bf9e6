#include "io/config/key_reader.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

namespace fs = std::filesystem;

std::optional<std::int64_t> whole_value(const Scalar& value) {
  constexpr double largest_exact = 0x1p53;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
  const auto* real = std::get_if<double>(&value);
  if (real == nullptr || *real != std::floor(*real) || std::abs(*real) > largest_exact) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*real);
}

/// Resolves "." and ".." as the system does, through links. A file keeps its own name, from which
/// the other files of a set are found.
fs::path tidied(const fs::path& path) {
  const fs::path name = path.filename();
  const bool is_named = !name.empty() && name != "." && name != "..";
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(is_named ? path.parent_path() : path, error);
  if (error) return path;
  if (is_named) return folder / name;
  return folder.has_filename() ? folder : folder.parent_path();
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

std::string describe(Range range) {
  std::string words = "a finite number";
  if (range.low > -Range::unbounded) {
    words = fmt::format("a number {} {}", range.includes_low ? "of at least" : "above", range.low);
  }
  if (range.high < Range::unbounded) words += fmt::format(" and at most {}", range.high);
  return words;
}

const Entry* KeyReader::find(const std::string& key) {
  known_keys_.push_back(key);
  const auto entry = document_->entries.find(key);
  return entry == document_->entries.end() ? nullptr : &entry->second;
}

const Item* KeyReader::item(const std::string& key) {
  const Entry* entry = find(key);
  if (entry == nullptr) return nullptr;
  if (entry->is_list) document_->fail(key, "expected one value, not a list");
  return &entry->items.front();
}

std::vector<Item> KeyReader::list(const std::string& key) {
  const Entry* entry = find(key);
  if (entry == nullptr) return {};
  if (!entry->is_list && entry->items.front().bare &&
      entry->items.front().spelling.find(',') != std::string::npos) {
    document_->fail(key, fmt::format("write a list as [{}]", entry->items.front().spelling));
  }
  return entry->items;
}

void KeyReader::expected(const std::string& key, std::string_view what, const Item& item) const {
  document_->fail(key, fmt::format("expected {}, not {}", what,
                                   item.spelling.empty() ? "nothing" : item.spelling));
}

double KeyReader::as_number(const std::string& key, const Item& item, Range range) const {
  double value = std::numeric_limits<double>::quiet_NaN();
  if (const auto* real = std::get_if<double>(&item.value)) value = *real;
  if (const auto* whole = std::get_if<std::int64_t>(&item.value)) {
    value = static_cast<double>(*whole);
  }
  if (!range.contains(value)) expected(key, describe(range), item);
  return value;
}

std::int64_t KeyReader::as_whole(const std::string& key, const Item& item, std::int64_t low,
                                 std::int64_t high) const {
  const auto value = whole_value(item.value);
  if (!value || *value < low || *value > high) {
    expected(key, fmt::format("a whole number from {} to {}", low, high), item);
  }
  return *value;
}

std::string KeyReader::as_text(const std::string& key, const Item& item) const {
  const auto* text = item.bare ? &item.spelling : std::get_if<std::string>(&item.value);
  if (text == nullptr) expected(key, "text in quotes", item);
  if (text->empty() || text->find('\0') != std::string::npos) expected(key, "a name", item);
  return *text;
}

std::size_t KeyReader::as_choice(const std::string& key, const Item& item,
                                 const std::vector<std::string>& names) const {
  const std::string all = fmt::format("{}", fmt::join(names, ", "));
  const auto* text = std::get_if<std::string>(&item.value);
  if (text == nullptr) expected(key, "one of " + all, item);
  const auto match = std::find(names.begin(), names.end(), lower_case(trimmed(*text)));
  if (match == names.end()) {
    document_->fail(key, fmt::format("unknown value {}; did you mean {}? (choices: {})",
                                     in_quotes(*text), in_quotes(nearest_word(*text, names)), all));
  }
  return match - names.begin();
}

std::optional<bool> KeyReader::flag(const std::string& key) {
  const Item* given = item(key);
  if (given == nullptr) return std::nullopt;
  if (!std::holds_alternative<bool>(given->value)) expected(key, "true or false", *given);
  return std::get<bool>(given->value);
}

std::optional<double> KeyReader::number(const std::string& key, Range range) {
  const Item* given = item(key);
  if (given == nullptr) return std::nullopt;
  return as_number(key, *given, range);
}

std::optional<std::int64_t> KeyReader::whole(const std::string& key, std::int64_t low,
                                             std::int64_t high) {
  const Item* given = item(key);
  if (given == nullptr) return std::nullopt;
  return as_whole(key, *given, low, high);
}

std::optional<std::string> KeyReader::text(const std::string& key) {
  const Item* given = item(key);
  if (given == nullptr) return std::nullopt;
  return as_text(key, *given);
}

fs::path KeyReader::as_path(const std::string& key, std::string given) const {
  // No shell expands the tilde in a file, or in --set key=~/name.
  const char* const home = std::getenv("HOME");
  if (given.starts_with("~/") && home != nullptr) given.replace(0, 1, home);
  return tidied(document_->entries.at(key).folder / given);
}

std::optional<fs::path> KeyReader::path(const std::string& key) {
  const auto given = text(key);
  if (!given) return std::nullopt;
  return as_path(key, *given);
}

std::vector<fs::path> KeyReader::paths(const std::string& key) {
  std::vector<fs::path> values;
  for (const std::string& given : texts(key)) values.push_back(as_path(key, given));
  return values;
}

std::optional<std::size_t> KeyReader::choice(const std::string& key,
                                             const std::vector<std::string>& names) {
  const Item* given = item(key);
  if (given == nullptr) return std::nullopt;
  return as_choice(key, *given, names);
}

std::vector<double> KeyReader::numbers(const std::string& key, Range range) {
  std::vector<double> values;
  for (const Item& given : list(key)) values.push_back(as_number(key, given, range));
  return values;
}

std::vector<double> KeyReader::vector(const std::string& key) {
  std::vector<double> values = numbers(key);
  if (values.size() != 3 && document_->entries.contains(key))
    document_->fail(key, "expected three numbers, as in [8, 0, 0]");
  return values;
}

std::vector<std::int64_t> KeyReader::wholes(const std::string& key, std::int64_t low,
                                            std::int64_t high) {
  std::vector<std::int64_t> values;
  for (const Item& given : list(key)) values.push_back(as_whole(key, given, low, high));
  return values;
}

std::vector<std::string> KeyReader::texts(const std::string& key) {
  std::vector<std::string> values;
  for (const Item& given : list(key)) values.push_back(as_text(key, given));
  return values;
}

std::vector<std::size_t> KeyReader::choices(const std::string& key,
                                            const std::vector<std::string>& names) {
  std::vector<std::size_t> values;
  for (const Item& given : list(key)) values.push_back(as_choice(key, given, names));
  return values;
}

void KeyReader::reject_unknown() const {
  std::vector<std::string> known_tables{"external"};
  for (const std::string& key : known_keys_) known_tables.push_back(key.substr(0, key.find('.')));

  for (const auto& [key, entry] : document_->entries) {
    if (key.starts_with("external.")) continue;
    if (contains(known_tables, key)) {
      document_->fail(key, fmt::format("expected a table, headed [{}]", key));
    }
    if (!contains(known_keys_, key)) {
      if (nearest_word(key.substr(0, key.find('.')), known_tables) == "external")
        document_->fail(key, "unknown table; did you mean [external.NAME]?");
      document_->fail(key,
                      fmt::format("unknown key; did you mean {}?", nearest_key(key, known_keys_)));
    }
  }
  for (const auto& [table, origin] : document_->tables) {
    if (!contains(known_tables, table) && !table.starts_with("external.")) {
      document_->fail(table, fmt::format("unknown table; did you mean [{}]?",
                                         nearest_word(table, known_tables)));
    }
  }
}

}  // namespace gpusim::config
