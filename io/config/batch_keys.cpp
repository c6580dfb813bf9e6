#include "io/config/batch_keys.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/config/words.hpp"

namespace gpusim::config {
namespace {

constexpr double most_minutes = 1e7;

/// Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
std::optional<double> parse_minutes(std::string_view text) {
  if (text.find_first_not_of("0123456789.:-") != std::string_view::npos) return std::nullopt;
  const auto colons = std::count(text.begin(), text.end(), ':');
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  const std::optional<double> days = has_days ? parse_number(text.substr(0, dash)) : 0.0;
  if (has_days) text.remove_prefix(dash + 1);
  if (!days || colons > 2) return std::nullopt;

  double seconds = *days * 86400;
  double unit = has_days || colons == 2 ? 3600 : 60;
  for (int field = 0; field <= colons; ++field, unit /= 60) {
    const std::optional<double> value = parse_number(text.substr(0, text.find(':')));
    if (!value || *value < 0) return std::nullopt;
    seconds += *value * unit;
    text.remove_prefix(text.find(':') + 1);
  }
  return seconds / 60;
}

std::optional<double> read_minutes(KeyReader& keys, const std::string& key) {
  const Item* item = keys.item(key);
  if (item == nullptr) return std::nullopt;
  std::optional<double> minutes;
  if (const auto* whole = std::get_if<std::int64_t>(&item->value)) minutes = *whole;
  if (const auto* real = std::get_if<double>(&item->value)) minutes = *real;
  if (const auto* text = std::get_if<std::string>(&item->value)) minutes = parse_minutes(*text);
  if (item->bare && !minutes) minutes = parse_minutes(item->spelling);
  if (!minutes || !(*minutes >= 0 && *minutes <= most_minutes)) {
    keys.document().fail(
        key, fmt::format(R"(expected minutes, or in quotes "23:50:00" or "2-12:00:00", not {})",
                         item->spelling));
  }
  return minutes;
}

/// A line of a batch script has no way to hold a line break.
std::optional<std::string> read_name(KeyReader& keys, const std::string& key) {
  std::optional<std::string> name = keys.text(key);
  if (name && std::ranges::any_of(*name, [](unsigned char c) { return c < ' '; })) {
    keys.document().fail(key, "expected a name without control characters");
  }
  return name;
}

}  // namespace

CheckpointConfig read_checkpoint(KeyReader& keys) {
  return {keys.number("checkpoint.every_minutes", {0, most_minutes})
              .value_or(CheckpointConfig().every_minutes),
          keys.whole("checkpoint.every_steps", 0).value_or(0),
          read_minutes(keys, "checkpoint.wall_limit").value_or(0)};
}

SlurmConfig read_slurm(KeyReader& keys, DeviceChoice device) {
  SlurmConfig slurm;
  slurm.account = read_name(keys, "slurm.account");
  slurm.partition = read_name(keys, "slurm.partition");
  slurm.memory = read_name(keys, "slurm.memory");
  slurm.gpu_type = read_name(keys, "slurm.gpu_type");
  if (const auto minutes = read_minutes(keys, "slurm.time")) {
    slurm.minutes = std::llround(std::ceil(*minutes));
    if (slurm.minutes == 0) keys.document().fail("slurm.time", "expected a time above 0");
  }
  slurm.gpus = static_cast<int>(
      keys.whole("slurm.gpus", 0, 64).value_or(device == DeviceChoice::cpu ? 0 : 1));
  slurm.nodes = static_cast<int>(keys.whole("slurm.nodes", 1, 65536).value_or(slurm.nodes));
  slurm.ranks_per_node = keys.whole("slurm.ranks_per_node", 1, 1024);
  if (auto words = keys.texts("slurm.launcher"); !words.empty()) slurm.launcher = std::move(words);
  slurm.cpus = static_cast<int>(keys.whole("slurm.cpus", 1, 4096).value_or(slurm.cpus));
  // Slurm keeps the warning in 16 bits.
  slurm.warning_seconds =
      keys.whole("slurm.warning_seconds", 1, std::min<std::int64_t>(60 * slurm.minutes - 1, 65535))
          .value_or(std::min(slurm.warning_seconds, 15 * slurm.minutes));
  slurm.at_once = keys.whole("slurm.at_once", 1);
  slurm.max_array_size = keys.whole("slurm.max_array_size", 1);
  return slurm;
}

}  // namespace gpusim::config
