#include "io/config/unavailable.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "io/config/words.hpp"

namespace gpusim::config {
namespace {

struct Reserved {
  std::string_view name;     ///< A key or a whole table.
  std::string_view value{};  ///< Empty: any value.
};

constexpr auto reserved = std::to_array<Reserved>({
    {"generate.kind", "plummer"},
    {"generate.kind", "hernquist"},
    {"box.boundary", "isolated"},
    {"gravity.method", "treepm"},
    {"gravity.method", "tree"},
    {"gravity.method", "direct"},
    {"gravity.softening"},
    {"gravity.kernel"},
    {"gravity.tolerance"},
    {"time.accuracy"},
    {"time.integrator", "fastpm"},
    {"time.integrator", "bullfrog"},
    {"pipeline.sources"},
    {"output.fields", "potential"},
    {"output.diagnostics_every"},
    {"output.power_spectrum"},
    {"output.halos"},
    {"output.images"},
    {"checkpoint"},
    {"sweep"},
});

bool switches_off(const Item& item) {
  return item.value == Scalar(false) || item.value == Scalar(std::int64_t{0}) ||
         item.value == Scalar(0.0);
}

bool names(const Item& item, std::string_view value) {
  const auto* text = std::get_if<std::string>(&item.value);
  return text != nullptr && lower_case(trimmed(*text)) == value;
}

}  // namespace

void remove_unavailable(Document& document) {
  for (const Reserved& feature : reserved) {
    const std::string name(feature.name);
    std::vector<std::string> switched_off;
    for (const auto& [key, entry] : document.entries) {
      if (key != name && !key.starts_with(name + '.')) continue;
      if (feature.value.empty()) {
        if (entry.is_list || !switches_off(entry.items.front())) {
          document.fail(key, "not available in this version");
        }
        switched_off.push_back(key);
      } else if (std::any_of(entry.items.begin(), entry.items.end(),
                             [&](const Item& item) { return names(item, feature.value); })) {
        document.fail(key, fmt::format("\"{}\" is not available in this version", feature.value));
      }
    }
    for (const std::string& key : switched_off) document.entries.erase(key);
    document.tables.erase(name);
  }
}

}  // namespace gpusim::config
