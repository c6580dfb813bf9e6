#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

namespace gpusim {

/// The folder that a run writes into.
class OutputFolder {
 public:
  /// Touches nothing. Throws InputError if `path` holds a run and `overwrite` is not set, if it
  /// cannot be a folder, or if the run would replace one of `inputs`.
  OutputFolder(std::filesystem::path path, bool overwrite,
               const std::vector<std::filesystem::path>& inputs);

  /// Creates the folder, removes an earlier run's files and no others, and writes config.toml.
  void begin(std::string_view config_toml) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path diagnostics() const;
  [[nodiscard]] std::filesystem::path report() const;
  [[nodiscard]] std::filesystem::path snapshot(int index) const;
  [[nodiscard]] std::filesystem::path power(int index) const;
  [[nodiscard]] std::filesystem::path halos(int index) const;
  [[nodiscard]] std::filesystem::path picture(int index) const;
  [[nodiscard]] std::filesystem::path frame(std::int64_t index) const;

 private:
  std::filesystem::path path_;
};

}  // namespace gpusim
