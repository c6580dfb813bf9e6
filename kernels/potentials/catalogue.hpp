#pragma once

#include <type_traits>

#include "kernels/potentials/bar.hpp"
#include "kernels/potentials/cutoff_bulge.hpp"
#include "kernels/potentials/hernquist.hpp"
#include "kernels/potentials/logarithmic.hpp"
#include "kernels/potentials/miyamoto_nagai.hpp"
#include "kernels/potentials/nfw.hpp"
#include "kernels/potentials/plummer.hpp"

namespace gpusim::potentials {

template <class... Kinds>
struct KindList {
  template <class Kind>
  static constexpr int index_of() {
    int index = 0;
    static_cast<void>(((std::is_same_v<Kind, Kinds> || (++index, false)) || ...));
    return index;
  }

  /// Calls visit(Kind{}) for each.
  template <class Visit>
  static void for_each(Visit visit) {
    (visit(Kinds{}), ...);
  }
};

/// To add a kind: its header, and its name here.
using Catalogue = KindList<Nfw, MiyamotoNagai, Hernquist, CutoffBulge, Plummer, Logarithmic, Bar>;

}  // namespace gpusim::potentials
