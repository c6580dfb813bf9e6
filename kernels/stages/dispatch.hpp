#pragma once

#include "kernels/particles/problem.hpp"
#include "kernels/physics/cloud.hpp"
#include "layouts/catalogue.hpp"

namespace gpusim {

/// Calls visit.operator()<PositionCodec, Order>() for the problem's deposit and gather.
template <class Visitor>
void with_codec_and_order(const Problem& problem, Visitor visit) {
  const auto with_its_order = [&](auto codec) {
    with_order(problem.order, [&](auto order) {
      visit.template operator()<decltype(codec), decltype(order)::value>();
    });
  };
  problem.is_compact() ? with_its_order(CompactCodec{})
                       : with_codec(problem.mesh_codec(), with_its_order);
}

/// Likewise visit.operator()<Particles, Order>(), where Particles is a View of that layout.
template <class Visitor>
void with_view_and_order(const Mapping& mapping, const Problem& problem, Visitor visit) {
  with_layout(mapping, [&](auto layout) {
    with_codec_and_order(problem, [&]<class PositionCodec, int Order>() {
      visit.template operator()<View<decltype(layout), PositionCodec>, Order>();
    });
  });
}

}  // namespace gpusim
