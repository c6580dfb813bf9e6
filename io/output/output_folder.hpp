#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim {

/// The subfolder of a FinishedCopy.
inline constexpr std::string_view kFinishedCopyName = "before_continuation";

/// NAME.7.hdf5, for NAME.hdf5.
std::filesystem::path piece_of(const std::filesystem::path& file, int index);

/// Removes those from the one numbered `first`.
void remove_pieces(const std::filesystem::path& file, int first);

/// The folder that a run writes into.
class OutputFolder {
 public:
  /// Touches nothing. Throws InputError if `path` holds a run and `overwrite` is not set, if it
  /// cannot be a folder, or if the run would replace one of `inputs`.
  OutputFolder(std::filesystem::path path, bool overwrite,
               const std::vector<std::filesystem::path>& inputs);

  void create() const;

  /// Removes what marks a run as finished or lets it go on, so that --resume starts afresh.
  void forget() const;

  /// Creates the folder, removes an earlier run's files and no others, and writes config.toml.
  void begin(std::string_view config_toml) const;

  /// Instead of begin(), keeps the results of the earlier run, which must be unfinished.
  void carry_on(std::string_view config_toml) const;

  /// What only an unfinished run has use for: checkpoints, half-written files and a FinishedCopy.
  [[nodiscard]] bool holds_working_files() const;
  void remove_working_files() const;

  /// Those that a run writes, or that a killed one left half written, in the order of their names.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// The text of config.toml, if gpusim wrote it.
  [[nodiscard]] std::optional<std::string> written_config() const;
  [[nodiscard]] bool holds_whole_file() const;
  [[nodiscard]] bool is_finished() const;

  /// The newest first.
  [[nodiscard]] std::vector<std::filesystem::path> checkpoints() const;
  void remove_checkpoints_but(const std::vector<std::filesystem::path>& kept) const;

  /// Unlike that, it does not have to list the folder.
  void remove_checkpoint(const std::filesystem::path& file) const;

  /// Waits until the run's files are on the disk.
  void sync() const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path checkpoint(std::int64_t step) const;
  [[nodiscard]] std::filesystem::path report() const;
  [[nodiscard]] std::filesystem::path snapshot(int index) const;
  [[nodiscard]] std::filesystem::path power(int index) const;

 private:
  void write_config(std::string_view config_toml) const;

  std::filesystem::path path_;
};

}  // namespace gpusim
