#include "io/config/unavailable.hpp"

#include <array>

namespace gpusim::config {
namespace {

constexpr std::array reserved_tables{"checkpoint", "sweep"};

bool switches_off(const Item& item) {
  return item.value == Scalar(false) || item.value == Scalar(std::int64_t{0}) ||
         item.value == Scalar(0.0);
}

}  // namespace

void remove_unavailable(Document& document) {
  for (const std::string table : reserved_tables) {
    std::vector<std::string> switched_off;
    for (const auto& [key, entry] : document.entries) {
      if (key != table && !key.starts_with(table + '.')) continue;
      if (entry.is_list || !switches_off(entry.items.front())) {
        document.fail(key, "not available in this version");
      }
      switched_off.push_back(key);
    }
    for (const std::string& key : switched_off) document.entries.erase(key);
    document.tables.erase(table);
  }
}

}  // namespace gpusim::config
