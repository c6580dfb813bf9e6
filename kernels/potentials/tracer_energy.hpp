#pragma once

#include <cstdint>

#include "kernels/backend/fold.hpp"
#include "kernels/particles/readout.hpp"

// Each tracer conserves its Jacobi integral, or its energy less the work of a host that changes.
// Everything is in internal units, and a source must be synchronised and have its potentials.

namespace gpusim::potentials {

/// A tracer's first energy, and the scale of its orbit's energy then. That is 0 until they are set.
inline constexpr DeclaredColumn<float> kFirstEnergy("first_energy", 2, Saved::yes);

/// The frame in which the host stands still. It turns about a line along z, through x and y.
struct HostFrame {
  static constexpr int kMostCentres = 32;

  double pattern_speed = 0;
  double x = 0, y = 0;
  int centre_count = 0;  ///< Of the external potentials.
  Triple<double> centres[kMostCentres] = {};
};

/// Sets that column for the tracers that lack it.
void keep_first_energies(const ReadoutSource& source, const HostFrame& frame);

struct EnergyChanges {
  double largest = 0;        ///< As a share of the tracer's own scale.
  Row row = 0;               ///< Of that tracer.
  std::uint64_t beyond = 0;  ///< How many exceed the limit.
};

EnergyChanges measure_energy_changes(const FoldScratch& sums, const ReadoutSource& source,
                                     const HostFrame& frame, double limit);

}  // namespace gpusim::potentials
