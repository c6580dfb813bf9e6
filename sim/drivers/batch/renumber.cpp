#include "sim/drivers/batch/renumber.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include <fmt/format.h>

#include "io/checkpoint/folder_lock.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/output_folder.hpp"
#include "sim/drivers/batch/member_folders.hpp"
#include "sim/drivers/batch/sweep_inputs.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;
using Moves = std::map<std::int64_t, std::int64_t>;  ///< From a folder's number to its new one.

std::set<std::int64_t> folder_numbers(const Sweep& sweep) {
  std::set<std::int64_t> numbers;
  for (const fs::directory_entry& entry : fs::directory_iterator(sweep.folder())) {
    const std::string name = entry.path().filename();
    int number = -1;
    std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), number);
    if (number >= 0 && entry.path() == sweep.folder(number)) numbers.insert(number);
  }
  return numbers;
}

/// What is damaged or unsound stays as it is, and the member's own run reports it.
template <class Question>
bool is_surely(Question question) {
  try {
    return question();
  } catch (const std::runtime_error&) {
    return false;
  }
}

bool holds(const Sweep& sweep, std::int64_t number, std::int64_t member) {
  return is_surely([&] {
    const std::optional<Config> written = config_in(sweep.folder(number));
    return written && compare_member(sweep, member, sweep.folder(number), *written).is_none();
  });
}

Moves moves_of_members(const Sweep& sweep, const std::set<std::int64_t>& numbers) {
  std::set<std::int64_t> in_place;
  std::map<std::vector<std::string>, std::vector<std::int64_t>> strays;
  for (const std::int64_t number : numbers) {
    if (number < sweep.size() && holds(sweep, number, number)) {
      in_place.insert(number);
      continue;
    }
    is_surely([&] {
      const std::optional<Config> written = config_in(sweep.folder(number));
      if (written) strays[swept_values(sweep, *written)].push_back(number);
      return true;
    });
  }
  Moves moves;
  for (std::int64_t member = 0; member < sweep.size() && !strays.empty(); ++member) {
    if (in_place.contains(member)) continue;
    is_surely([&] {
      std::vector<std::int64_t>& alike = strays[swept_values(sweep, sweep.member(member))];
      const auto own = std::ranges::find_if(
          alike, [&](std::int64_t number) { return holds(sweep, number, member); });
      if (own == alike.end()) return false;
      moves[*own] = member;
      alike.erase(own);
      return true;
    });
  }
  return moves;
}

/// So that running its config.toml does not write into what is now another member's folder.
void correct_output_dir(const fs::path& folder) {
  std::optional<std::string> text = OutputFolder(folder, true, {}).written_config();
  const auto dir_line = [](const std::string& toml) {
    const std::size_t start = toml.find("\ndir = ");
    return std::pair(start, toml.find('\n', start + 1) - start);
  };
  if (!text || dir_line(*text).first == std::string::npos) return;
  Config moved;
  moved.output.dir = folder;
  const std::string now = to_toml(moved);
  text->replace(dir_line(*text).first, dir_line(*text).second, now, dir_line(now).first,
                dir_line(now).second);
  write_text_file(folder / "config.toml", *text);
}

}  // namespace

void renumber_folders(const Sweep& sweep, const Log& log) {
  const std::set<std::int64_t> numbers = folder_numbers(sweep);
  Moves moves = moves_of_members(sweep, numbers);
  if (moves.empty()) return;

  std::int64_t unused = std::max(sweep.size(), *numbers.rbegin() + 1);
  for (const auto& [from, to] : Moves(moves)) {
    if (numbers.contains(to) && !moves.contains(to)) moves[to] = unused++;
  }
  const SweepInputs inputs(sweep);
  for (const auto& [from, to] : moves) {
    inputs.require_none_in(sweep.folder(from), "which the edited lists give another number");
    if (fs::is_directory(sweep.folder(from))) lock_folder(sweep.folder(from));
  }
  // By way of unused numbers, so that a kill leaves only folders that the next sweep knows.
  std::int64_t aside = unused;
  for (const auto& [from, to] : moves) fs::rename(sweep.folder(from), sweep.folder(aside++));
  aside = unused;
  for (const auto& [from, to] : moves) {
    fs::rename(sweep.folder(aside++), sweep.folder(to));
    if (fs::is_directory(sweep.folder(to))) correct_output_dir(sweep.folder(to));
    log.note(fmt::format("{} is now {}{}", sweep.folder(from).filename().string(),
                         sweep.folder(to).filename().string(),
                         to < sweep.size() ? "" : ", and no member of this sweep"));
  }
}

}  // namespace gpusim
