#include "io/output/file_series.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "io/text/words.hpp"

namespace gpusim {

namespace {

bool is_number(std::string_view text) { return is_whole_number(text) && text.size() < 19; }

std::vector<FileSeries>& known_series() {
  static std::vector<FileSeries> all{kSnapshotFiles,   kPowerFiles,  kHaloFiles,
                                     kPictureFiles,    kFrameFiles,  kCheckpointFiles,
                                     kDiagnosticsFile, kTimingsFile, kEndStateFile};
  return all;
}

}  // namespace

std::string FileSeries::name(std::int64_t index) const {
  if (digits == 0) return fmt::format("{}{}", prefix, suffix);
  return fmt::format("{}{:0{}}{}", prefix, index, digits, suffix);
}

std::optional<std::int64_t> FileSeries::index_of(std::string_view name) const {
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  if (!name.ends_with(suffix)) return std::nullopt;
  name.remove_suffix(suffix.size());
  if (digits == 0) return name.empty() ? std::optional<std::int64_t>(0) : std::nullopt;
  const std::size_t dot = has_pieces ? name.find('.') : std::string_view::npos;
  const std::string_view index = name.substr(0, dot);
  if (dot != std::string_view::npos && !is_number(name.substr(dot + 1))) return std::nullopt;
  if (index.size() < digits || !is_number(index)) return std::nullopt;
  return std::stoll(std::string(index));
}

void add_file_series(const FileSeries& series) { known_series().push_back(series); }

bool is_of_a_series(std::string_view name) {
  return std::ranges::any_of(
      known_series(), [&](const FileSeries& series) { return series.index_of(name).has_value(); });
}

bool is_spool(std::string_view name) {
  return std::ranges::any_of(known_series(), [&](const FileSeries& series) {
    return series.is_spool && series.index_of(name);
  });
}

}  // namespace gpusim
