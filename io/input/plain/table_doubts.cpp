#include "io/input/plain/table_doubts.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "io/input/storage/array_reader.hpp"
#include "io/input/storage/tiles.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

bool first_id_comes_back(const NumberArray& ids, const NumberArray& times) {
  const auto id_reader = open_reader(ids), time_reader = open_reader(times);
  const auto time_of = [&](std::int64_t row) { return read_tile<double>(*time_reader, row, 1)[0]; };
  const std::int64_t first_id = read_tile<std::int64_t>(*id_reader, 0, 1)[0];
  const double first_time = time_of(0);
  for (std::int64_t first = 1; first < ids.rows; first += tile_rows) {
    const auto tile =
        read_tile<std::int64_t>(*id_reader, first, std::min(tile_rows, ids.rows - first));
    const auto same = std::ranges::find(tile, first_id);
    if (same != tile.end()) return time_of(first + (same - tile.begin())) != first_time;
  }
  return false;
}

bool has_even_groups(const NumberArray& times) {
  constexpr std::size_t most_epochs = 1 << 20;
  const auto reader = open_reader(times);
  std::map<double, std::int64_t> rows_at;
  for (std::int64_t first = 0; first < times.rows; first += tile_rows) {
    for (const double time :
         read_tile<double>(*reader, first, std::min(tile_rows, times.rows - first))) {
      if (std::isnan(time) || rows_at.size() > most_epochs) return false;
      ++rows_at[time];
    }
  }
  const std::int64_t rows = rows_at.begin()->second;
  return rows_at.size() > 1 && rows > 1 &&
         std::ranges::all_of(rows_at, [&](const auto& group) { return group.second == rows; });
}

}  // namespace

void doubt_masked_values(const ColumnSource& source, const std::vector<TableEntry>& used,
                         Remarks& remarks) {
  for (const TableEntry& entry : used) {
    if (std::ranges::count(source.table.entries, entry.name + ".mask", &TableEntry::name) == 0)
      continue;
    remarks.doubt(
        "{0}: {1}.mask marks values of {1} as missing; fill them in or remove their rows, or set "
        "input.check_values = false to take the numbers under the mask",
        source.where, entry.name);
  }
}

void doubt_several_epochs(const ColumnSource& source, const ParticleBlock& block,
                          Remarks& remarks) {
  for (const TableEntry& entry : source.table.entries) {
    if (!is_one_of(plain_name(entry.label.empty() ? entry.name : entry.label),
                   {"t", "time", "epoch", "step", "snap", "snapshot", "frame", "jd", "mjd"}))
      continue;
    try {
      const NumberArray times = source.column(entry, PlainField::id);
      if (times.rows != block.count ||
          !(block.id ? first_id_comes_back(*block.id, times) : has_even_groups(times)))
        continue;
    } catch (const std::runtime_error&) {
      continue;  // It holds text, or has another shape.
    }
    remarks.doubt(
        "{}: by the column {}, the rows are the same particles at several times; keep those of one "
        "time, or set input.check_values = false if each row is a particle",
        source.where, entry.name);
  }
}

void doubt_phase_space(const std::string& file, const std::string& array, Remarks& remarks) {
  std::string name = plain_name(array.substr(array.rfind('/') + 1));
  name.erase(name.find_last_not_of("0123456789") + 1);
  if (name.starts_with("phase") || name.starts_with("posvel") ||
      is_one_of(name, {"w", "ws", "xv", "rv", "pv", "xyzvxvyvz", "state", "states", "statevector",
                       "statevectors", "ic", "ics", "initialconditions", "particles", "bodies",
                       "stars", "data", "table", "arr"}))
    return;
  remarks.doubt(
      "{0}: {1} would be read as positions and velocities, which its name does not say; if it "
      "holds them, set input.group = \"{1}\"",
      file, array);
}

}  // namespace gpusim
