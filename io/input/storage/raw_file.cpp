#include "io/input/storage/raw_file.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/input/fault.hpp"

namespace gpusim {
namespace {

[[noreturn]] void refuse_with_errno(const std::string& file, std::string_view action) {
  refuse("{}: cannot {} the file: {}", file, action, std::generic_category().message(errno));
}

}  // namespace

RawFile::RawFile(const std::filesystem::path& file)
    : name_(file.string()), descriptor_(open(name_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) refuse_with_errno(name_, "open");
}

RawFile::~RawFile() { close(descriptor_); }

std::uint64_t RawFile::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) refuse_with_errno(name_, "examine");
  return static_cast<std::uint64_t>(status.st_size);
}

void RawFile::read(std::uint64_t offset, std::size_t bytes, void* destination) const {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t got = pread(descriptor_, static_cast<std::byte*>(destination) + done,
                              bytes - done, static_cast<off_t>(offset + done));
    if (got == 0) {
      refuse("{}: the file is truncated: it has {} bytes and needs {}", name_, size(),
             offset + bytes);
    }
    if (got < 0 && errno != EINTR) refuse_with_errno(name_, "read");
    if (got > 0) done += static_cast<std::size_t>(got);
  }
}

}  // namespace gpusim
