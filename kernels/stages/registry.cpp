#include "kernels/stages/registry.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <stdexcept>

#include "layouts/catalogue.hpp"

namespace gpusim {
namespace {

constexpr std::string_view kFastestLayout = "soa";

/// A list, so that pointers to its variants stay good.
std::list<Variant>& registered() {
  static std::list<Variant> variants = [] {
    std::list<Variant> layouts;
    for (const Mapping* mapping : all_mappings()) {
      layouts.push_back(
          {.stage = kLayoutKey,
           .name = mapping->name,
           .description = mapping->description,
           .default_on = mapping->name == kFastestLayout ? Devices::both : Devices::none});
    }
    return layouts;
  }();
  return variants;
}

}  // namespace

Registration::Registration(const Variant& variant) { registered().push_back(variant); }

const std::vector<std::string>& stage_keys() {
  static const std::vector<std::string> keys{
      kLayoutKey,        ConvertStage::kKey, OrderStage::kKey,  PermuteStage::kKey,
      ResetStage::kKey,  DepositStage::kKey, GatherStage::kKey, SourcesStage::kKey,
      BodiesStage::kKey, NodesStage::kKey,   WalkStage::kKey};
  return keys;
}

bool stage_acts(std::string_view stage, const Problem& problem) {
  if (stage == ConvertStage::kKey || stage == OrderStage::kKey || stage == PermuteStage::kKey)
    return !problem.is_compact();
  if (stage == ResetStage::kKey || stage == DepositStage::kKey) return problem.is_periodic();
  if (stage == BodiesStage::kKey || stage == NodesStage::kKey || stage == WalkStage::kKey) {
    return problem.method == Method::treepm || problem.method == Method::tree ||
           problem.method == Method::isolated_mesh;
  }
  if (stage == GatherStage::kKey) return problem.method == Method::periodic_mesh;
  return stage != SourcesStage::kKey || problem.method == Method::direct;
}

std::vector<Variant> list_variants(std::string_view stage) {
  std::map<std::string_view, Variant> by_name;
  for (const Variant& variant : registered()) {
    if (variant.stage != stage) continue;
    const auto [entry, is_new] = by_name.emplace(variant.name, variant);
    if (is_new) continue;
    if (includes(variant.devices, DeviceKind::gpu)) entry->second = variant;
    entry->second.devices = Devices::both;
  }
  std::vector<Variant> variants;
  variants.reserve(by_name.size());
  for (const auto& entry : by_name) variants.push_back(entry.second);
  return variants;
}

std::vector<Variant> list_variants(std::string_view stage, DeviceKind kind) {
  std::vector<Variant> variants;
  for (const Variant& any : list_variants(stage)) {
    if (const Variant* variant = find_variant(stage, any.name, kind)) variants.push_back(*variant);
  }
  return variants;
}

const Variant* find_variant(std::string_view stage, std::string_view name, DeviceKind kind) {
  for (const Variant& variant : registered()) {
    if (variant.stage == stage && variant.name == name && includes(variant.devices, kind)) {
      return &variant;
    }
  }
  return nullptr;
}

const Variant* find_hidden_variant() {
  for (const Variant& variant : registered()) {
    for (const DeviceKind kind : {DeviceKind::cpu, DeviceKind::gpu}) {
      if (includes(variant.devices, kind) &&
          find_variant(variant.stage, variant.name, kind) != &variant) {
        return &variant;
      }
    }
  }
  return nullptr;
}

const Variant& default_variant(std::string_view stage, DeviceKind kind) {
  const Variant* first = nullptr;
  for (const Variant& variant : registered()) {
    if (variant.stage != stage || !includes(variant.devices, kind)) continue;
    if (includes(variant.default_on, kind)) return variant;
    if (first == nullptr) first = &variant;
  }
  if (first == nullptr) throw std::logic_error("no variant of " + std::string(stage));
  return *first;
}

}  // namespace gpusim
