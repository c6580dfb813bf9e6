#include "io/output/atomic_file.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace gpusim {

namespace fs = std::filesystem;

PartialFile::PartialFile(fs::path file) : file_(std::move(file)), partial_(file_) {
  partial_ += suffix;
  std::error_code unreachable;  // Writing will report it.
  const fs::file_status status = fs::status(file_, unreachable);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    throw std::runtime_error(file_.string() + ": cannot write: not a regular file");
  }
}

PartialFile::~PartialFile() {
  std::error_code ignored;
  fs::remove(partial_, ignored);
}

void PartialFile::commit() const {
  std::error_code error;
  fs::rename(partial_, file_, error);
  if (error) throw std::system_error(error, file_.string() + ": cannot write");
}

void sync_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  // Some file systems have nothing to sync, and say so.
  if (error != 0 && error != EINVAL && error != ENOTSUP) {
    throw std::system_error(error, std::generic_category(), path.string() + ": cannot write");
  }
}

void write_text_file(const fs::path& file, std::string_view text) {
  const PartialFile partial(file);
  std::ofstream stream(partial.path(), std::ios::binary);
  stream << text;
  stream.close();
  if (!stream) {
    throw std::system_error(errno, std::generic_category(), file.string() + ": cannot write");
  }
  partial.commit();
}

}  // namespace gpusim
