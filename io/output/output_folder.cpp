#include "io/output/output_folder.hpp"

#include <algorithm>
#include <fstream>
#include <system_error>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/file_series.hpp"
#include "io/output/trace_file.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view config_name = "config.toml";
constexpr std::string_view config_heading = "# Written by gpusim. Running it repeats the run.";
constexpr std::string_view timings_name = "timings.json";
constexpr std::string_view report_name = "report.html";

bool is_run_file_name(std::string_view name) {
  if (name.ends_with(PartialFile::suffix)) name.remove_suffix(PartialFile::suffix.size());
  return name == config_name || name == timings_name || name == report_name || is_of_a_series(name);
}

/// The files in `folder` that a run writes, or that a killed one left half written.
std::vector<fs::path> run_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (is_run_file_name(entry.path().filename().string()) || is_own_trace(entry.path()))
      files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

bool is_partial(const fs::path& file) { return file.extension() == PartialFile::suffix; }

void remove_file(const fs::path& file) {
  std::error_code error;
  fs::remove(file, error);
  if (error) throw std::system_error(error, file.string() + ": cannot remove");
}

void remove_partial_files(const fs::path& folder) {
  for (const fs::path& file : run_files(folder)) {
    if (is_partial(file)) remove_file(file);
  }
}

bool is_working_file(const fs::path& file) {
  return is_partial(file) || kCheckpointFiles.index_of(file.filename().string());
}

/// Such a config may be run in place, since the run writes it again.
bool is_written_config(const fs::path& file) {
  std::ifstream stream(file);
  std::string heading(config_heading.size(), '\0');
  stream.read(heading.data(), static_cast<std::streamsize>(heading.size()));
  return file.filename() == config_name && heading == config_heading;
}

void require_possible_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::path existing = fs::absolute(folder);
  while (!fs::exists(fs::symlink_status(existing, ignored)) && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  if (!fs::is_directory(existing, ignored)) {
    throw InputError(fmt::format("output.dir: {} is not a folder", existing.string()));
  }
}

}  // namespace

fs::path piece_of(const fs::path& file, int index) {
  return fs::path(file).replace_extension(fmt::format(".{}{}", index, file.extension().string()));
}

void remove_pieces(const fs::path& file, int first) {
  for (int piece = first; fs::exists(piece_of(file, piece)); ++piece)
    remove_file(piece_of(file, piece));
}

OutputFolder::OutputFolder(fs::path path, bool overwrite, const std::vector<fs::path>& inputs)
    : path_(std::move(path)) {
  require_possible_folder(path_);
  const std::vector<fs::path> earlier = run_files(path_);
  for (const fs::path& file : earlier) {
    for (const fs::path& input : inputs) {
      std::error_code absent;
      if (fs::equivalent(file, input, absent) && !is_written_config(file)) {
        throw InputError(
            fmt::format("output.dir: the run would replace its own input {}; choose another folder",
                        file.string()));
      }
    }
  }
  if (!earlier.empty() && !overwrite) {
    throw InputError(
        fmt::format("output.dir: {} already holds a run ({}); pass --resume or --overwrite, or "
                    "choose another folder",
                    path_.string(), earlier.front().filename().string()));
  }
}

void OutputFolder::create() const {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) throw std::system_error(error, path_.string() + ": cannot create the output folder");
}

void OutputFolder::forget() const {
  remove_working_files();
  remove_file(path_ / timings_name);
  remove_file(path_ / kEndStateFile.name());
}

void OutputFolder::begin(std::string_view config_toml) const {
  create();
  forget();  // First, so that a kill here leaves nothing that passes for a run to resume.
  for (const fs::path& file : run_files(path_)) {
    if (file.filename() != config_name) remove_file(file);
  }
  write_config(config_toml);
}

void OutputFolder::carry_on(std::string_view config_toml) const {
  remove_partial_files(path_);
  write_config(config_toml);
}

bool OutputFolder::holds_working_files() const {
  return fs::exists(path_ / kFinishedCopyName) || std::ranges::any_of(files(), is_working_file);
}

void OutputFolder::remove_working_files() const {
  remove_checkpoints_but({});
  remove_partial_files(path_);
  remove_file(path_ / kFinishedCopyName / timings_name);  // Without it, the rest is no copy.
  fs::remove_all(path_ / kFinishedCopyName);
}

std::vector<fs::path> OutputFolder::files() const { return run_files(path_); }

void OutputFolder::write_config(std::string_view config_toml) const {
  write_text_file(path_ / config_name, fmt::format("{}\n\n{}", config_heading, config_toml));
}

std::optional<std::string> OutputFolder::written_config() const {
  if (!is_written_config(path_ / config_name)) return std::nullopt;
  std::ifstream stream(path_ / config_name);
  return std::string(std::istreambuf_iterator<char>(stream), {});
}

bool OutputFolder::holds_whole_file() const {
  return !std::ranges::all_of(run_files(path_), is_partial);
}

bool OutputFolder::is_finished() const {
  std::error_code absent;
  return fs::exists(path_ / timings_name, absent);
}

std::vector<fs::path> OutputFolder::checkpoints() const {
  std::vector<fs::path> files = run_files(path_);
  std::erase_if(files, [](const fs::path& file) {
    return !kCheckpointFiles.index_of(file.filename().string()) || file.stem().has_extension();
  });
  std::reverse(files.begin(), files.end());
  return files;
}

void OutputFolder::remove_checkpoints_but(const std::vector<fs::path>& kept) const {
  // Backwards, so that a checkpoint goes before its pieces do.
  const std::vector<fs::path> files = run_files(path_);
  for (auto file = files.rbegin(); file != files.rend(); ++file) {
    const std::optional<std::int64_t> step = kCheckpointFiles.index_of(file->filename().string());
    if (step && std::ranges::count(kept, checkpoint(*step)) == 0) remove_file(*file);
  }
}

void OutputFolder::remove_checkpoint(const fs::path& file) const {
  remove_file(file);
  remove_pieces(file, 0);
}

void OutputFolder::sync() const {
  for (const fs::path& file : run_files(path_)) sync_to_disk(file);
  sync_to_disk(path_);
}

fs::path OutputFolder::checkpoint(std::int64_t step) const {
  return path_ / kCheckpointFiles.name(step);
}
fs::path OutputFolder::report() const { return path_ / report_name; }
fs::path OutputFolder::snapshot(int index) const { return path_ / kSnapshotFiles.name(index); }
fs::path OutputFolder::power(int index) const { return path_ / kPowerFiles.name(index); }

}  // namespace gpusim
