#include "io/input/plain/column_comments.hpp"

#include <algorithm>
#include <optional>

#include "io/input/plain/column_titles.hpp"
#include "io/text/unit.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

using Words = std::vector<std::string>;

bool is_bracketed(const std::string& word) {
  return word.starts_with('[') || word.starts_with('(');
}

/// Signs of punctuation part them too.
Words words_in(std::string text) {
  for (const char* sign : {":", "=", ",", ";", "|", " - "}) replace_all(text, sign, " ");
  return words_of(text, kBlanks);
}

/// A line of a list. It describes `count` columns, and gives their titles if those are plain.
struct Item {
  std::optional<int> number;
  int count = 1;
  Words titles{};
  bool names_a_field = false;
};

/// Takes the digits off the front of `text`, with the blanks and the brackets around them.
std::optional<int> take_number(std::string_view& text) {
  const std::size_t begin = std::min(text.find_first_not_of(" \t([$.#"), text.size());
  const std::size_t end = std::min(text.find_first_not_of("0123456789", begin), text.size());
  if (end == begin || end > begin + 4) return std::nullopt;
  const int number = std::stoi(std::string(text.substr(begin, end - begin)));
  text.remove_prefix(std::min(text.find_first_not_of(" \t)].", end), text.size()));
  return number;
}

/// The words are a Fortran format, a unit and a label. A unit in brackets marks a logarithm.
Item byte_item(const Words& words) {
  Item item{std::nullopt, 1, {}, is_field_title(words[2])};
  std::string unit = words[1];
  replace_all(unit, "mpc", "milliparsec");
  for (std::size_t at = 1; at + 1 < unit.size(); ++at) {
    if (unit[at] == '.' && unit[at + 1] > '9') unit[at] = ' ';
  }
  if (!item.names_a_field || unit.starts_with('-')) {
    item.titles = {words[2]};
  } else if (!is_bracketed(unit)) {
    item.titles = {words[2] + " [" + unit + ']'};
  }
  return item;
}

Item numbered_item(int number, int count, Words words) {
  std::string unit;
  for (const std::string& word : words) {
    const std::optional<StatedUnit> stated = parse_unit(word);
    if (word.starts_with('[') ||
        (word.starts_with('(') && (mentions_units(word) || (stated && stated->value))))
      unit = ' ' + word;
  }
  std::erase_if(words, is_bracketed);
  Item item{number, count, {}, std::ranges::any_of(words, is_field_title)};
  const auto is_logarithm = [](const std::string& word) {
    return lower_case(word).starts_with("log");
  };
  if (words.empty() || (is_field_title(words[0]) && std::ranges::any_of(words, is_logarithm)))
    return item;
  if (count == 1) {
    const std::string pair = words.size() > 1 ? words[0] + ' ' + words[1] : words[0];
    item.titles = {is_field_title(pair) ? pair : words[0]};
  } else if (count == 3 && words.size() >= 3 &&
             std::all_of(words.end() - 3, words.end(), is_field_title)) {
    item.titles.assign(words.end() - 3, words.end());
  } else if (count == 3) {
    item.titles = {words[0] + "_x", words[0] + "_y", words[0] + "_z"};
  }
  for (std::string& title : item.titles) title += unit;
  return item;
}

std::optional<Item> item_in(std::string_view text) {
  text = trimmed(text);
  for (const std::string_view lead : {"columns", "column", "cols", "col", "field"}) {
    if (lower_case(text.substr(0, lead.size())) == lead) text.remove_prefix(lead.size());
  }
  const std::optional<int> first = take_number(text);
  if (!first) return std::nullopt;
  int last = *first;
  if (text.starts_with('-')) {
    text.remove_prefix(1);
    last = take_number(text).value_or(last);
  }
  const Words words = words_in(std::string(text));
  if (words.empty() || parse_cell(words[0])) return std::nullopt;
  const bool is_format = words.size() >= 3 &&
                         is_one_of(words[0].substr(0, 1), {"A", "I", "F", "E"}) &&
                         is_whole_number(words[0].substr(1, 1));
  return is_format ? byte_item(words) : numbered_item(*first, last - *first + 1, words);
}

/// As "vx: the speed along x" does, and "z = 0.5" does not.
bool explains_a_field(const std::string& text) {
  const Words words = words_in(text);
  return !words.empty() && is_field_title(words[0]) && count_numbers(words) == 0;
}

}  // namespace

ColumnList find_column_list(const TableHead& head) {
  ColumnList list;
  int named = 0, unnumbered = 0, next = 0;
  bool is_whole = true;
  for (const HeadLine& line : head.above) {
    const std::optional<Item> item = item_in(line.body);
    const bool names_a_field = item ? item->names_a_field : explains_a_field(line.body);
    (item ? named : unnumbered) += names_a_field ? 1 : 0;
    if (names_a_field && list.line == 0) list.line = line.number;
    if (!item) continue;
    if (item->number && *item->number <= 1 && *item->number != next) next = 0;
    if (item->number && *item->number <= 1 && next == 0) {  // Numbered notes may come before.
      list.titles.clear();
      is_whole = true;
      next = *item->number;
    }
    if (list.titles.size() == head.titles.size()) continue;
    is_whole &= item->number.value_or(next) == next && std::ssize(item->titles) == item->count;
    next += item->count;
    list.titles.insert(list.titles.end(), item->titles.begin(), item->titles.end());
  }
  if (named < 2 && unnumbered < std::max(3, static_cast<int>(head.titles.size()) - 1)) return {};
  if (!is_whole || list.titles.size() != head.titles.size()) list.titles.clear();
  return list;
}

bool starts_a_block(const std::string& comment, std::size_t columns) {
  Words words = words_in(comment);
  std::erase_if(words, is_bracketed);
  if (words.size() > 1 && parse_cell(words[1]))
    return is_one_of(lower_case(words[0]), {"t", "time", "step", "snapshot", "epoch", "frame"});
  if (count_numbers(words) > 0) return false;
  const auto fields = static_cast<std::size_t>(std::ranges::count_if(words, is_field_title));
  return 2 * fields > words.size() || (fields >= 3 && words.size() == columns);
}

}  // namespace gpusim
