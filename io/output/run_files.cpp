#include "io/output/run_files.hpp"

#include "io/output/atomic_file.hpp"
#include "io/output/output_folder.hpp"

namespace gpusim {

std::filesystem::path RunFiles::to_write(const FileSeries& series, std::int64_t index) {
  unsynced_.try_emplace(series.name(), Unsynced{series, index, index}).first->second.last = index;
  return folder_ / series.name(index);
}

bool RunFiles::is_earlier(const FileSeries& series, std::int64_t index) const {
  const auto is_there = [&](const std::filesystem::path& name) {
    return earlier_.contains(name.string()) && std::filesystem::exists(folder_ / name);
  };
  return is_there(series.name(index)) || is_there(piece_of(series.name(index), 0));
}

void RunFiles::sync() {
  for (const auto& [name, files] : unsynced_) {
    for (std::int64_t index = files.first; index <= files.last; ++index) {
      const std::filesystem::path file = folder_ / files.series.name(index);
      if (std::filesystem::exists(file)) sync_to_disk(file);
    }
  }
  unsynced_.clear();
  sync_to_disk(folder_);
}

}  // namespace gpusim
