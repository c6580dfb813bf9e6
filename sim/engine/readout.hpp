#pragma once

#include <vector>

#include "gpusim/observer.hpp"
#include "sim/engine/forces.hpp"

namespace gpusim {

constexpr Need need_of(Property property) {
  if (property == Property::potential) return Need::potentials;
  return property == Property::acceleration ? Need::forces : Need::phase_space;
}

/// The particles at a moment, as far as some need asked for them. It lasts until the next step.
struct Readout {
  Moment moment;
  ReadoutSource source;  ///< By slot, in internal units.
  Workspace* work = nullptr;
  Forces* forces = nullptr;

  /// The source, with the slot of each row. It lasts until the next such call.
  [[nodiscard]] ReadoutSource by_row() const {
    ReadoutSource indexed = source;
    if (work != nullptr) indexed.slot_of_row = index_rows(*work);
    return indexed;
  }

  /// For this rank's share of the particles, in the input's order: x, y, z for each, or one
  /// potential. It is collective.
  [[nodiscard]] std::vector<double> read(const ParticleSystem& system, Property property) const;
};

}  // namespace gpusim
