#include <algorithm>
#include <cmath>

#include "sim/plan/lattice.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

/// Whether the wave with `waves` to the box is stronger than chance would make it.
bool has_bragg_peak(const Vectors& positions, double box, int waves) {
  return wave_amplitude(positions, box, waves) >=
         std::clamp(5 / std::sqrt(static_cast<double>(positions.size())), 0.05, 0.9);
}

/// The side of a lattice that fills the box but cannot be told from the count, such as one with
/// holes or with a second species on a coarser one; or 0.
int search_for_lattice(const Vectors& positions, double box, std::int64_t count) {
  constexpr double kClearPeak = 0.3;
  if (has_bragg_peak(positions, box, 1)) return 0;  // Clumped, as a zoom's particles are.
  const std::size_t stride = positions.size() / 1024 | 1U;
  const double spacings = std::cbrt(static_cast<double>(count));
  const double last = std::min(1.3 * spacings, 4096.0);  // No mesh is larger.
  for (auto side = static_cast<int>(0.75 * spacings); side <= last; ++side) {
    if (wave_amplitude(positions, box, side, stride) > kClearPeak) return side;
  }
  return 0;
}

}  // namespace

int find_lattice(const Vectors& positions, double box, std::int64_t count) {
  for (const int per_site : {1, 2, 4}) {
    const int side = count % per_site == 0 ? exact_cube_root(count / per_site) : 0;
    if (side < 2) continue;
    // Lattices that lie half a spacing apart cancel each other's first peak.
    return has_bragg_peak(positions, box, side) || has_bragg_peak(positions, box, 2 * side) ? side
                                                                                            : 0;
  }
  return count < kFewestOfAField ? 0 : search_for_lattice(positions, box, count);
}

}  // namespace gpusim
