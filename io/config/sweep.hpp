#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/config/config.hpp"
#include "io/config/document.hpp"

namespace gpusim {
namespace config {

/// A key of [sweep], with its list of values.
struct SweptKey {
  std::string key;
  Entry values;
};

/// Removes [sweep] from the document, and returns its keys in the order that they were written.
std::vector<SweptKey> take_sweep(Document& document);

}  // namespace config

/// A config with a [sweep] table. Each combination of its values is a member, and the last key
/// varies fastest.
class Sweep {
 public:
  /// Throws InputError on a bad key or value, or if no member's keys go together. Only if it
  /// `may_be_one_run` may the config lack [sweep].
  Sweep(const std::filesystem::path& file, const std::vector<std::string>& overrides,
        PipelineChoices choices, bool may_be_one_run = false);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::vector<std::string> keys() const;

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

 private:
  [[nodiscard]] std::vector<const config::Item*> items(std::int64_t index) const;
  [[nodiscard]] config::Document document(std::int64_t index) const;
  void check_values();
  void require_a_sound_member() const;

  std::filesystem::path file_;
  std::vector<std::string> overrides_;
  PipelineChoices choices_;
  config::Document base_;
  std::vector<config::SweptKey> swept_;
  std::int64_t size_ = 1;
  std::filesystem::path folder_;
  SlurmConfig slurm_;
  bool may_use_gpu_ = false;
};

}  // namespace gpusim
