#include "io/output/growing_table.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "io/output/atomic_file.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

std::string first_line(const std::filesystem::path& file) {
  std::ifstream stream(file);
  std::string line;
  std::getline(stream, line);
  return line;
}

}  // namespace

void GrowingTable::flush(RunFiles& files, const Log& log) {
  namespace fs = std::filesystem;
  const fs::path file = files.to_write(file_);
  if (size_ > 0 && (!fs::is_regular_file(file) || fs::file_size(file) < size_)) {
    log.warn(file_.name() + " was removed or cut short in the course of the run: it starts again");
    size_ = 0;
  }
  if (!record_.values.empty() && (size_ == 0 || first_line(file).ends_with(record_.titles)))
    replace_all(unwritten_, "\n", record_.values + '\n');
  if (size_ == 0) {
    unwritten_.insert(0, std::string(heading_).insert(heading_.size() - 1, record_.titles));
    write_text_file(file, unwritten_);
  } else {
    fs::resize_file(file, size_);
    std::ofstream stream(file, std::ios::binary | std::ios::app);
    stream << unwritten_;
    stream.close();
    if (!stream)
      throw std::system_error(errno, std::generic_category(), file.string() + ": cannot write");
  }
  size_ += unwritten_.size();
  unwritten_.clear();
}

}  // namespace gpusim
