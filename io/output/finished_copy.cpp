#include "io/output/finished_copy.hpp"

#include <array>
#include <fstream>

#include <fmt/format.h>

#include "io/output/atomic_file.hpp"
#include "io/output/file_series.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSizesName = "sizes.txt";

/// It marks a finished run, so moving it passes that mark on in one step.
constexpr const char* kMarkName = "timings.json";

constexpr std::array kRewrittenNames{"diagnostics.csv", "timings.csv",  "trace.json",
                                     "report.html",     "report.state", "config.toml"};

void copy_run(const OutputFolder& from, const OutputFolder& to, const FinishedCopy::Sizes& sizes) {
  for (const char* name : kRewrittenNames) {
    if (!sizes.contains(name)) continue;
    const PartialFile partial(to.path() / name);
    fs::copy_file(from.path() / name, partial.path(), fs::copy_options::overwrite_existing);
    sync_to_disk(partial.path());
    partial.commit();
  }
  sync_to_disk(to.path());
  fs::rename(from.path() / kMarkName, to.path() / kMarkName);
}

fs::path unused_subfolder(const fs::path& folder) {
  for (int number = 1;; ++number) {
    if (fs::path path = folder / fmt::format("called_off_{}", number); !fs::exists(path))
      return path;
  }
}

}  // namespace

FinishedCopy::Sizes FinishedCopy::sizes() const {
  Sizes sizes;
  if (!is_valid()) return sizes;
  std::ifstream stream(copy_.path() / kSizesName);
  for (std::string name; stream >> name;) stream >> sizes[name];
  if (sizes.empty())
    throw std::runtime_error((copy_.path() / kSizesName).string() + ": cannot read");
  return sizes;
}

void FinishedCopy::make() const {
  run_.remove_working_files();
  copy_.create();
  Sizes sizes;
  std::string list;
  for (const fs::path& file : run_.files()) {
    const std::string name = file.filename().string();
    std::error_code broken_link;
    sizes[name] = fs::file_size(file, broken_link);
    list += fmt::format("{} {}\n", name, sizes[name]);
  }
  write_text_file(copy_.path() / kSizesName, list);
  sync_to_disk(copy_.path() / kSizesName);
  copy_run(run_, copy_, sizes);
}

void FinishedCopy::take_spools() const {
  for (const auto& [name, size] : sizes()) {
    if (is_spool(name) && fs::exists(run_.path() / name) && !fs::exists(copy_.path() / name))
      fs::rename(run_.path() / name, copy_.path() / name);
  }
}

void FinishedCopy::restore(const Log& log) const {
  const Sizes earlier = sizes();
  run_.remove_checkpoints_but({});
  for (const auto& [name, size] : earlier) {
    if (is_spool(name) && fs::exists(copy_.path() / name))
      fs::rename(copy_.path() / name, run_.path() / name);
  }
  const fs::path aside = unused_subfolder(run_.path());
  for (const fs::path& file : run_.files()) {
    const std::string name = file.filename().string();
    if (const auto size = earlier.find(name); size != earlier.end()) {
      if (is_spool(name) && fs::file_size(file) > size->second) fs::resize_file(file, size->second);
    } else if (file.extension() != PartialFile::suffix) {
      fs::create_directory(aside);
      fs::rename(file, aside / name);
    }
  }
  copy_run(copy_, run_, earlier);
  run_.remove_working_files();
  log.note("the unfinished continuation is called off" +
           (fs::exists(aside) ? "; its outputs are now in " + aside.string() : ""));
}

}  // namespace gpusim
