#include "io/checkpoint/folder_lock.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpusim {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

class Flock final : public FolderLock {
 public:
  enum class Result { taken, busy, unsupported };

  explicit Flock(fs::path file)
      : file_(std::move(file)),
        descriptor_(open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)) {
    if (descriptor_ < 0) {
      throw std::system_error(errno, std::generic_category(),
                              file_.parent_path().string() + ": cannot write");
    }
  }

  ~Flock() override {
    if (removes_file_) unlink(file_.c_str());
    close(descriptor_);
  }

  Result take() {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK || errno == EINTR) return Result::busy;
      removes_file_ = true;
      return Result::unsupported;
    }
    // The last owner may have removed the file since it was opened here.
    struct stat opened {};
    struct stat named {};
    if (fstat(descriptor_, &opened) != 0 || stat(file_.c_str(), &named) != 0 ||
        opened.st_ino != named.st_ino) {
      return Result::busy;
    }
    removes_file_ = true;
    std::ofstream(file_) << this_process() << '\n';  // Only for a rival's message.
    return Result::taken;
  }

 private:
  fs::path file_;
  int descriptor_;
  bool removes_file_ = false;
};

}  // namespace

std::string this_process() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("process {} on {}", getpid(), host.data());
}

std::unique_ptr<FolderLock> lock_folder(const fs::path& folder) {
  const char* const choice = std::getenv("GPUSIM_LOCK");
  if (choice != nullptr && std::string_view(choice) == "heartbeat")
    return lock_by_heartbeat(folder, 1s);

  // A killed process holds its lock until the system has taken its memory back.
  const fs::path file = folder / ".lock";
  for (int attempt = 0; attempt < 40; ++attempt) {
    auto lock = std::make_unique<Flock>(file);
    const Flock::Result result = lock->take();
    if (result == Flock::Result::taken) return lock;
    if (result == Flock::Result::unsupported) return lock_by_heartbeat(folder, 1s);
    std::this_thread::sleep_for(25ms);
  }
  std::string owner;
  std::getline(std::ifstream(file), owner);
  throw FolderInUse(folder, owner);
}

}  // namespace gpusim
