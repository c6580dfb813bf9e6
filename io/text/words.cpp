#include "io/text/words.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include <fmt/format.h>

namespace gpusim {
namespace {

/// Insertions, deletions, substitutions and swaps of neighbours, whatever the letter case.
std::size_t edit_distance(std::string_view first, std::string_view second) {
  const std::string a = lower_case(first);
  const std::string b = lower_case(second);
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const std::size_t substitution = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, substitution});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

/// As edit_distance, but a word that only lacks or adds an ending ("directory") is one edit away.
std::size_t word_distance(std::string_view a, std::string_view b) {
  constexpr std::size_t shortest_stem = 3;
  const bool same_stem =
      std::min(a.size(), b.size()) >= shortest_stem && (a.starts_with(b) || b.starts_with(a));
  const std::size_t edits = edit_distance(a, b);
  return same_stem ? std::min<std::size_t>(edits, 1) : edits;
}

std::pair<std::string_view, std::string_view> table_and_name(std::string_view key) {
  const std::size_t dot = key.find('.');
  if (dot == std::string_view::npos) return {{}, key};
  return {key.substr(0, dot), key.substr(dot + 1)};
}

std::size_t key_distance(std::string_view a, std::string_view b) {
  constexpr std::size_t wrong_table = 3;
  const auto [table_a, name_a] = table_and_name(a);
  const auto [table_b, name_b] = table_and_name(b);
  const std::size_t table_cost = std::min(word_distance(table_a, table_b), wrong_table);
  return word_distance(name_a, name_b) * (table_cost == wrong_table ? 3 : 1) + table_cost;
}

const std::string& nearest(std::string_view word, const std::vector<std::string>& candidates,
                           std::size_t (*distance)(std::string_view, std::string_view)) {
  return *std::min_element(candidates.begin(), candidates.end(),
                           [&](const std::string& a, const std::string& b) {
                             return distance(word, a) < distance(word, b);
                           });
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

std::string one_line(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (std::iscntrl(static_cast<unsigned char>(c)) != 0) {
      result += fmt::format("\\u{:04X}", static_cast<int>(c));
    } else {
      result += c;
    }
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + one_line(escaped) + '"';
}

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) plain += static_cast<char>(std::tolower(letter));
  }
  return plain;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

bool is_whole_number(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == word.npos;
}

std::string listed(const std::vector<std::string>& words) {
  constexpr std::size_t most = 10;
  std::string list;
  for (std::size_t i = 0; i < std::min(words.size(), most); ++i) {
    list += (i == 0 ? "" : ", ") + words[i];
  }
  return words.size() > most ? list + ", ..." : list;
}

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(old, done)) != text.npos; done = at + old.size()) {
    result.append(text, done, at - done).append(with);
  }
  if (done > 0) text = result.append(text, done);
}

std::string plain_signs(std::string text) {
  constexpr std::pair<std::string_view, std::string_view> signs[] = {
      {"\u00A0", " "},  {"\u2002", " "},   {"\u2003", " "},         {"\u2007", " "},
      {"\u2009", " "},  {"\u200A", " "},   {"\u202F", " "},         {"\u200B", ""},
      {"\uFEFF", ""},   {"\u2212", "-"},   {"\u2013", "-"},         {"\u00D7", "*"},
      {"\u00B7", "*"},  {"\u2609", "sun"}, {"\u207B\u00B9", "^-1"}, {"\u00B9\u2070", "^10"},
      {"\u2299", "sun"}};
  for (const auto& [sign, spelling] : signs) replace_all(text, sign, spelling);
  return text;
}

const std::string& nearest_word(std::string_view word, const std::vector<std::string>& candidates) {
  return nearest(word, candidates, word_distance);
}

const std::string& nearest_key(std::string_view key, const std::vector<std::string>& candidates) {
  return nearest(key, candidates, key_distance);
}

}  // namespace gpusim
