#include "kernels/backend/host_memory.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include <sys/resource.h>

namespace gpusim {
namespace {

constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();

std::uint64_t available_on_machine() {
  std::ifstream info("/proc/meminfo");
  std::uint64_t kib = 0;
  for (std::string word; info >> word;) {
    if (word == "MemAvailable:" && info >> kib) return kib * 1024;
  }
  return kNoLimit;
}

/// The tightest limit in `file` of the group and its ancestors.
std::uint64_t group_limit(const std::filesystem::path& mount, std::filesystem::path group,
                          const char* file) {
  std::uint64_t tightest = kNoLimit;
  for (;; group = group.parent_path()) {
    std::uint64_t limit = 0;
    if (std::ifstream(mount / group / file) >> limit) tightest = std::min(tightest, limit);
    if (group.empty()) return tightest;
  }
}

std::uint64_t control_group_limit() {
  std::ifstream groups("/proc/self/cgroup");
  std::uint64_t limit = kNoLimit;
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.find('/') + 1);
    if (line.starts_with("0::")) {
      limit = std::min(limit, group_limit("/sys/fs/cgroup", group, "memory.max"));
    } else if (line.find(":memory:") != std::string::npos) {
      limit = std::min(limit, group_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return limit;
}

}  // namespace

std::uint64_t free_host_bytes() {
  rlimit address_space{};
  const std::uint64_t process_limit =
      getrlimit(RLIMIT_AS, &address_space) == 0 ? address_space.rlim_cur : kNoLimit;
  return std::min({available_on_machine(), control_group_limit(), process_limit});
}

}  // namespace gpusim
