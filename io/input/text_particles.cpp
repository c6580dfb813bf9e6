#include <algorithm>
#include <fstream>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/plain/column_comments.hpp"
#include "io/input/plain/column_titles.hpp"
#include "io/input/plain/listed_columns.hpp"
#include "io/input/plain/preamble.hpp"
#include "io/input/plain/row_doubts.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

/// Those of the head, or else those that are listed above the rows.
std::vector<std::string> titles_of(const TableHead& head, const InputConfig& input,
                                   const std::string& file, Remarks& remarks) {
  const bool goes_by_number = !input.position.empty() && is_whole_number(input.position.front());
  if ((head.title_line > 0 && !head.has_column_numbers) || goes_by_number) return head.titles;
  const ColumnList list = find_column_list(head);
  if (list.line == 0) return head.titles;
  if (!input.old_reading && names_positions(list.titles, input)) return list.titles;
  remarks.doubt(
      "{}: the list of columns from line {} on is not read, and their order would be guessed; "
      "give their numbers with input.position, input.velocity and input.mass",
      file, list.line);
  return head.titles;
}

}  // namespace

ParticleFile open_text_particles(const std::filesystem::path& file, const InputConfig& input,
                                 Remarks& remarks) {
  const auto are_titles = [&](const Reading& titles, std::int64_t /*line*/) {
    return titles.words.size() >= 3 && count_numbers(titles.words) + 1 < titles.words.size() &&
           names_positions(titles.words, input);
  };
  const std::string name = file.string();
  std::ifstream stream(file, std::ios::binary);
  TableReader reader(stream, name,
                     {3, {" # ", "\t# "}, are_titles, true, is_field_title, input.old_reading});
  const TableHead& head = reader.head();
  if (head.first_row == 0) {
    refuse("{}: there are no particles: no line near the top{} has three numbers for a position",
           name, head.title_line > 0 ? " and below the titles" : "");
  }
  if (head.titles.size() > max_columns) {
    refuse("{}: {} columns are too many: the limit is {}; each particle needs a line of its own",
           name, head.titles.size(), max_columns);
  }
  if (head.has_column_numbers)
    remarks.note("line {} is taken for the numbers of the columns", head.title_line);
  const Preamble preamble = read_preamble(head, name);

  TextColumns table = read_text_table(reader);
  const std::vector<TextColumn>& columns = table.columns;
  const TextColumn& first = columns.front();
  if (head.has_index && (!first.fault.empty() || !first.is_integer ||
                         !std::ranges::is_sorted(first.words, std::less_equal()))) {
    refuse("{}: the rows have one value more than there are titles, and it is no index", name);
  }
  const std::vector<std::string> titles = titles_of(head, input, name, remarks);
  doubt_rows(reader, table, titles, file, remarks);
  std::vector<ListedColumn> fields;
  for (std::size_t i = head.has_index ? 1 : 0; i < columns.size(); ++i) {
    const std::string& title = titles[i];
    const std::string where =
        name + ": column " + (title.empty() ? std::to_string(fields.size() + 1) : title);
    const auto arrays = [where, parts = table.take(i)] {
      VectorArrays all;
      for (const auto& part : parts) all.push_back(array_of(part, where));
      return all;
    };
    fields.push_back({title, arrays, table.vectors.contains(i), preamble.units[i]});
  }
  ParticleFile particles = assign_listed_columns(std::move(fields), file, name, input, remarks);
  particles.facts.format = "text table";
  particles.facts.gravitational_constant = preamble.gravitational_constant;
  if (preamble.line_on_units > 0) {
    particles.facts.unread_units = fmt::format("{}: line {}", name, preamble.line_on_units);
  }
  return particles;
}

}  // namespace gpusim
