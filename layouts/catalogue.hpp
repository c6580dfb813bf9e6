#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "layouts/all_layouts.hpp"

namespace gpusim {

/// The mapping of every file in layouts/mappings.
inline std::vector<const Mapping*> all_mappings() {
  return std::apply(
      [](auto... layouts) { return std::vector<const Mapping*>{&decltype(layouts)::mapping...}; },
      AllLayouts{});
}

inline const Mapping& find_mapping(std::string_view name) {
  for (const Mapping* mapping : all_mappings()) {
    if (mapping->name == name) return *mapping;
  }
  throw std::logic_error("no layout is called " + std::string(name));
}

/// Calls `visit` with a value of the layout type that `mapping` belongs to.
template <class Visitor>
void with_layout(const Mapping& mapping, Visitor visit) {
  const auto visit_if_same = [&](auto layout) {
    if (&decltype(layout)::mapping != &mapping) return false;
    visit(layout);
    return true;
  };
  if (!std::apply([&](auto... layouts) { return (visit_if_same(layouts) || ...); }, AllLayouts{})) {
    throw std::logic_error(std::string("this build lacks the layout ") + mapping.name);
  }
}

}  // namespace gpusim
