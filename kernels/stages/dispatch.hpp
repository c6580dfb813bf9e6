#pragma once

#include "kernels/physics/cloud.hpp"
#include "layouts/catalogue.hpp"

namespace gpusim {

/// Calls visit.operator()<L, Order>() for a layout and an assignment order chosen at run time.
template <class Visitor>
void with_layout_and_order(const Mapping& mapping, int order, Visitor visit) {
  with_layout(mapping, [&](auto layout) {
    with_order(order, [&](auto constant) {
      visit.template operator()<decltype(layout), decltype(constant)::value>();
    });
  });
}

}  // namespace gpusim
