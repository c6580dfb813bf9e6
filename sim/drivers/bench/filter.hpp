#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim {

/// What `bench --only` leaves to be timed: stages, some of their variants, and the other tables.
class BenchFilter {
 public:
  /// Each is a list such as "deposit,layout=aos,probes". None means all. Throws InputError for a
  /// name that it does not know.
  explicit BenchFilter(const std::vector<std::string>& lists);

  [[nodiscard]] bool has(std::string_view part) const {
    return parts_.empty() || parts_.contains(part);
  }
  [[nodiscard]] bool has(std::string_view part, std::string_view variant) const;

 private:
  /// With their variants; none means all.
  std::map<std::string, std::set<std::string, std::less<>>, std::less<>> parts_;
};

/// The items between commas.
std::vector<std::string> listed_items(const std::string& list);

}  // namespace gpusim
