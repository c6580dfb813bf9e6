#include "sim/drivers/bench/filter.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/ranges.h>

#include "io/input/fault.hpp"
#include "sim/gravity/pipeline.hpp"

namespace gpusim {

std::vector<std::string> listed_items(const std::string& list) {
  std::istringstream stream(list + ',');
  std::vector<std::string> items;
  for (std::string item; std::getline(stream >> std::ws, item, ',');) items.push_back(item);
  return items;
}

BenchFilter::BenchFilter(const std::vector<std::string>& lists) {
  const PipelineChoices choices = pipeline_choices();
  std::vector<std::string> known = stage_keys();
  known.insert(known.end(), {"step", "analyses", "precision", "probes"});
  for (const std::string& list : lists) {
    for (const std::string& item : listed_items(list)) {
      const std::size_t equals = item.find('=');
      const std::string part = item.substr(0, equals);
      if (std::ranges::count(known, part) == 0)
        refuse("--only {}: expected some of {}, or a stage with a variant, as in layout=aos", list,
               fmt::join(known, ", "));
      auto& variants = parts_[part];
      if (equals == std::string::npos) continue;
      const std::string variant = item.substr(equals + 1);
      if (!choices.contains(part)) refuse("--only {}: {} has no variants", item, part);
      if (std::ranges::count(choices.at(part), variant) == 0)
        refuse("--only {}: the variants of {} are {}", item, part,
               fmt::join(choices.at(part), ", "));
      variants.insert(variant);
    }
  }
}

bool BenchFilter::has(std::string_view part, std::string_view variant) const {
  const auto found = parts_.find(part);
  return found == parts_.end() ? parts_.empty()
                               : found->second.empty() || found->second.contains(variant);
}

}  // namespace gpusim
