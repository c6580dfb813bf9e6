#include "io/config/limits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

/// The place of the last quote of the string that opens at `start`.
std::size_t end_of_string(std::string_view toml, std::size_t start) {
  const char quote = toml[start];
  const std::string triple(3, quote);
  const std::string_view mark =
      std::string_view(triple).substr(0, toml.substr(start).starts_with(triple) ? 3 : 1);
  std::size_t at = start + mark.size();
  while (at < toml.size() && !toml.substr(at).starts_with(mark)) {
    at += quote == '"' && toml[at] == '\\' ? 2 : 1;
  }
  // Quotes just before three closing ones belong to the string.
  return mark.size() == 1 ? at : std::min(toml.find_first_not_of(quote, at), toml.size()) - 1;
}

}  // namespace

std::optional<Excess> first_excess(std::string_view toml) {
  int depth = 0;
  int parts = 1;
  int all_parts = 0;
  bool in_value = false;
  for (std::size_t at = 0; at < toml.size(); ++at) {
    const char letter = toml[at];
    if (letter == '"' || letter == '\'') at = end_of_string(toml, at);
    if (letter == '#') at = std::min(toml.find('\n', at), toml.size()) - 1;
    if (letter == '.') ++parts;
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') --depth;
    if (letter == '=' || (letter == ']' && !in_value)) all_parts += parts;
    if (letter == '=') in_value = true;
    if (letter == '\n' && depth == 0) in_value = false;
    if (std::string_view("=,]\n").find(letter) != std::string_view::npos) parts = 1;

    if (std::max(parts, depth) <= kDeepestNesting && all_parts <= kMostKeyParts) continue;
    return Excess{static_cast<std::size_t>(1 + std::ranges::count(toml.substr(0, at), '\n')),
                  all_parts > kMostKeyParts
                      ? fmt::format("too many keys: the limit is {}, counting each dotted part",
                                    kMostKeyParts)
                      : fmt::format("nested too deeply: the limit is {} {}", kDeepestNesting,
                                    parts > depth ? "dotted parts of a key" : "brackets")};
  }
  return std::nullopt;
}

void check_key(std::string_view key, std::string_view origin) {
  if (key.size() <= kLongestKey) return;
  throw InputError(one_line(fmt::format("{}: {}...: the key is too long: the limit is {} bytes",
                                        origin, key.substr(0, 40), kLongestKey)));
}

void check_items(const std::vector<Item>& items, const std::string& key,
                 const std::string& origin) {
  for (const Item& item : items) {
    check_key(item.name, origin);
    if (item.inner) check_items(*item.inner, key, origin);
    if (item.fields) check_items(*item.fields, key, origin);
    const auto* text = item.bare ? &item.spelling : std::get_if<std::string>(&item.value);
    if (text != nullptr && text->size() > kLongestText) {
      throw InputError(one_line(fmt::format("{}: {}: the text is too long: the limit is {} bytes",
                                            origin, key, kLongestText)));
    }
  }
}

}  // namespace gpusim::config
