#include "io/output/spool.hpp"

#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include "io/error.hpp"

namespace gpusim {

Spool::Spool(RunFiles* files, const FileSeries& name, std::uint64_t size)
    : files_(files), name_(name), size_(size) {
  namespace fs = std::filesystem;
  if (files == nullptr) {
    stream_ = std::make_unique<std::stringstream>();
    return;
  }
  const fs::path file = files->to_write(name);
  require(file, size);
  if (size > 0) fs::resize_file(file, size);
  stream_ = std::make_unique<std::fstream>(file, std::ios::binary | std::ios::in | std::ios::out |
                                                     (size > 0 ? std::ios::ate : std::ios::trunc));
  require_good("open");
}

void Spool::require(const std::filesystem::path& file, std::uint64_t size) {
  if (size == 0 || (is_regular_file(file) && file_size(file) >= size)) return;
  throw InputError(file.string() +
                   " was removed or cut short, and a resume needs it: put it back, or start again "
                   "with --overwrite");
}

void Spool::require_good(const char* action) const {
  if (*stream_) return;
  const std::filesystem::path folder = files_ == nullptr ? "" : files_->folder();
  throw std::system_error(errno, std::generic_category(),
                          (folder / name_.name()).string() + ": cannot " + action);
}

void Spool::write(const void* bytes, std::size_t count) {
  if (size_ > 0) stream_->seekp(0, std::ios::end);
  stream_->write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count));
  stream_->flush();
  require_good("write");
  size_ += count;
}

void Spool::read_bytes(std::uint64_t first, void* bytes, std::size_t count) {
  if (count == 0) return;
  stream_->seekg(static_cast<std::streamoff>(first));
  stream_->read(static_cast<char*>(bytes), static_cast<std::streamsize>(count));
  require_good("read");
}

void Spool::mark_for_sync() {
  if (files_ != nullptr) files_->to_write(name_);
}

}  // namespace gpusim
