#include "sim/plan/failed_check.hpp"

#include <sstream>
#include <utility>

namespace gpusim {

Check failed_check(const Config& config, std::initializer_list<KeyNames> depends_on,
                   std::string text) {
  for (const KeyNames names : depends_on) {
    std::istringstream keys{std::string(names)};
    for (std::string key; keys >> key;) {
      if (config.is_users_choice(key)) return {Verdict::warning, std::move(text)};
    }
  }
  return {Verdict::error, std::move(text)};
}

}  // namespace gpusim
