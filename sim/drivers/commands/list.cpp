#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "kernels/stages/registry.hpp"
#include "sim/drivers/commands/commands.hpp"

namespace gpusim {
namespace {

std::vector<std::string> device_names(const Variant& variant, bool only_as_default) {
  std::vector<std::string> names;
  for (const DeviceKind kind : {DeviceKind::cpu, DeviceKind::gpu}) {
    if (!includes(variant.devices, kind)) continue;
    if (only_as_default && default_variant(variant.stage, kind).name != variant.name) continue;
    names.emplace_back(kind_name(kind));
  }
  return names;
}

}  // namespace

void list_command(bool as_json, std::ostream& out) {
  nlohmann::ordered_json stages;
  std::string text;
  for (const std::string& stage : stage_keys()) {
    text += stage + "\n";
    for (const Variant& variant : list_variants(stage)) {
      const std::vector<std::string> devices = device_names(variant, false);
      const std::vector<std::string> defaults = device_names(variant, true);
      stages[stage].push_back({{"name", variant.name},
                               {"description", variant.description},
                               {"devices", devices},
                               {"default_on", defaults},
                               {"slow", variant.slow}});
      text +=
          fmt::format("{} {:<13} {:<9} {}\n", defaults.empty() ? "  " : " *", variant.name,
                      devices.size() == 1 ? devices[0] + " only" : "cpu, gpu", variant.description);
    }
  }
  out << (as_json ? stages.dump(2) : text + "\n* the default where it can run") << '\n';
}

}  // namespace gpusim
