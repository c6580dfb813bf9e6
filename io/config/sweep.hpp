#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/config/config.hpp"
#include "io/config/document.hpp"
#include "io/config/plugin_choices.hpp"

namespace gpusim {
namespace config {

/// A key of [sweep], with its list of values.
struct SweptKey {
  std::string key;
  Entry values;
};

/// Keys that vary together: one key of [sweep], or those of the list sweep.members.
struct SweepAxis {
  struct Row {
    std::vector<std::optional<Item>> values;  ///< For each key. Empty: as the config has it.
    std::string origin;
  };

  std::vector<std::string> keys{};
  std::vector<Row> rows{};
  std::filesystem::path folder{};  ///< What paths are relative to.
};

/// Removes [sweep] from the document, and returns its keys in the order that they were written.
/// The key "members" has a file's name or a list of tables.
std::vector<SweptKey> take_sweep(Document& document);

}  // namespace config

/// A config with a [sweep] table. Each combination of its keys' values and of the listed members
/// is a member, and the last key varies fastest.
class Sweep {
 public:
  /// Throws InputError on a bad key or value, or if no member's keys go together. Only if it
  /// `may_be_one_run` may the config lack [sweep]. If it `is_for_one_member`, the values of
  /// the others are not checked, and may_use_gpu() and slurm() are not to be used.
  Sweep(const ChoicesWith& choices, const std::filesystem::path& file,
        const std::vector<std::string>& overrides, bool may_be_one_run,
        bool is_for_one_member = false);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::vector<std::string> keys() const;

  /// Whether the members may read different files.
  [[nodiscard]] bool varies_input() const;

  /// One for each key, for people to read.
  [[nodiscard]] std::vector<std::string> values(std::int64_t index) const;

  /// Throws InputError if this member's keys do not go together.
  [[nodiscard]] Config member(std::int64_t index) const;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path folder(std::int64_t index) const;
  [[nodiscard]] bool may_use_gpu() const { return may_use_gpu_; }
  [[nodiscard]] const SlurmConfig& slurm() const { return slurm_; }

  // What it was read from.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const std::vector<std::string>& overrides() const { return overrides_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& source_files() const {
    return source_files_;
  }

 private:
  void add_axis(const config::SweptKey& swept);
  [[nodiscard]] std::vector<const config::SweepAxis::Row*> rows(std::int64_t index) const;
  [[nodiscard]] config::Document document(std::int64_t index) const;
  void check_values();
  void require_a_sound_member() const;

  std::filesystem::path file_;
  std::vector<std::string> overrides_;
  config::Document base_;
  PipelineChoices choices_;
  std::vector<config::SweepAxis> axes_;
  std::vector<std::filesystem::path> source_files_;
  std::int64_t size_ = 1;
  std::filesystem::path folder_;
  SlurmConfig slurm_;
  bool may_use_gpu_ = false;
};

}  // namespace gpusim
