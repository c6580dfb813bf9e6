#include "io/checkpoint/folder_lock.hpp"

#include <gtest/gtest.h>

#include "io/output/atomic_file.hpp"
#include "tests/io/output/scratch_folder.hpp"

namespace gpusim {
namespace {

using namespace std::chrono_literals;

TEST(HeartbeatLock, TakesOverFromASilentOwnerOnAnotherNode) {
  const test::ScratchFolder folder;
  const std::filesystem::path file = folder.path() / ".owner";
  write_text_file(file, "process 1 on another-node\n7\n");
  {
    const auto lock = lock_by_heartbeat(folder.path(), 4ms);
    // The rival has a slow beat, and so the patience to see the owner's on a busy machine.
    EXPECT_THROW(lock_by_heartbeat(folder.path(), 400ms), FolderInUse);
  }
  EXPECT_FALSE(std::filesystem::exists(file));
}

}  // namespace
}  // namespace gpusim
