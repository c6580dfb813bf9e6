#pragma once

#include "layouts/codecs/extended.hpp"
#include "layouts/codecs/single.hpp"

// A codec says how a position is stored. It is built from a view of its column, and has:
//
//   Position               the type that the arithmetic in kernels/physics is overloaded for
//   kColumn                what it keeps beside the layout's x, y and z; none if its width is 0
//   decode(slot, stored)   the position, from those three floats and the column
//   encode(slot, position) writes the column, and returns the three floats
//
// Compact particles have no such floats: see compact.hpp. Once read, their positions are single.

namespace gpusim {

enum class Codec { single, extended, compact };

/// Calls `visit` with the codec of that name, built on `values`. It is for the host.
template <class Visitor>
auto with_codec(Codec codec, Visitor visit, const ColumnView<float>& values = {}) {
  return codec == Codec::extended ? visit(ExtendedCodec(values)) : visit(SingleCodec(values));
}

/// A codec that is chosen at run time, with its column.
struct AnyCodec {
  Codec codec = Codec::single;
  ColumnView<float> values{};

  /// As with_codec(), within a kernel.
  template <class Visitor>
  GPUSIM_HD auto visit(Visitor visitor) const {
    return codec == Codec::extended ? visitor(ExtendedCodec(values)) : visitor(SingleCodec(values));
  }
};

inline ColumnSpec column_of(Codec codec) {
  return with_codec(codec, []<class C>(const C& /*codec*/) -> ColumnSpec { return C::kColumn; });
}

}  // namespace gpusim
