#include "sim/drivers/batch/sweep_inputs.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/output/output_folder.hpp"
#include "sim/plan/survey_input.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

fs::path real_path(const fs::path& path) {
  std::error_code unreadable;
  return fs::weakly_canonical(path, unreadable);
}

}  // namespace

std::optional<fs::path> named_input(const Sweep& sweep, std::int64_t index) {
  try {
    const Config member = sweep.member(index);
    if (member.input) return member.input->file;
    if (member.zoom) return member.zoom->parent / "config.toml";
    return member.generate->noise ? member.generate->noise : member.generate->spectrum_table;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

SweepInputs::SweepInputs(const Sweep& sweep) {
  for (const fs::path& file : sweep.source_files()) add(file);
  std::set<std::pair<fs::path, std::optional<std::string>>> opened;
  for (std::int64_t index = 0; index < sweep.size(); ++index) {
    const std::optional<fs::path> named = named_input(sweep, index);
    try {
      const Config member = sweep.member(index);
      for (const auto& [table, external] : member.external) {
        for (const auto& [key, file] : external.files) add(file);
      }
      if (!named && !sweep.varies_input()) return;
      if (!named) continue;
      const std::pair input(*named, member.input ? member.input->group : std::nullopt);
      if (opened.contains(input)) continue;
      add(*named);
      const Input opened_input = open_input(member);
      for (const fs::path& file : opened_input.facts.files) add(file);
      opened.insert(input);
      if (!sweep.varies_input()) return;
    } catch (const InputError&) {
      continue;  // Such a member reads no further.
    }
  }
}

void SweepInputs::add(const fs::path& file) {
  for (const fs::path& folder : {real_path(file.parent_path()), real_path(file).parent_path()}) {
    by_folder_[folder].push_back(file);
  }
}

void SweepInputs::require_safe_to_overwrite(const fs::path& folder) const {
  const auto inside = by_folder_.find(real_path(folder));
  if (inside == by_folder_.end()) return;
  static_cast<void>(OutputFolder(folder, true, inside->second));
  // A single run may repeat its own config.toml, but a member would write other values into it.
  for (const fs::path& file : inside->second) {
    std::error_code absent;
    if (!fs::equivalent(file, folder / "config.toml", absent)) continue;
    throw InputError(
        fmt::format("the sweep would replace its own config {}; copy it elsewhere", file.string()));
  }
}

void SweepInputs::require_none_in(const fs::path& folder, std::string_view why) const {
  const fs::path real = real_path(folder);
  const auto next = by_folder_.lower_bound(real);  // It, or else the first folder below it.
  if (next == by_folder_.end() || std::ranges::mismatch(real, next->first).in1 != real.end())
    return;
  throw InputError(fmt::format("the sweep reads {} from {}, {}; keep it elsewhere",
                               next->second.front().string(), folder.string(), why));
}

}  // namespace gpusim
