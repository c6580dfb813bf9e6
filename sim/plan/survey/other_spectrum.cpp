#include <cmath>

#include "sim/cosmology/background.hpp"
#include "sim/plan/survey/doubts.hpp"

namespace gpusim {

bool has_other_spectrum(const Evidence& seen) {
  const double a = seen.facts.keys.start;
  const double side = std::cbrt(seen.labels.total_mass / seen.scan.sums.heaviest);
  if (a >= 0.1 || !(side >= 15) || seen.file.facts.is_evolved) return false;
  LinearTheory linear = seen.facts.linear;
  linear.length_unit = length_unit_in_mpc(seen.universe);
  const LinearTheory::Curve power = linear.spectrum_today();
  const double box = seen.universe.box_size;
  const double scale = std::pow(Background(linear.cosmology).growth_since(a), 2) * std::pow(box, 3);
  const auto is_far = [&](int first, int last) {
    double sum = 0;
    double waves = 0;
    for (int index = first; index < last; ++index) {
      const int n = ParticleScan::harmonic(index, seen.labels.count);
      if (n > 0.45 * side) continue;
      for (const ParticleScan::Wave& wave : seen.scan.sums.waves[index]) {
        sum += std::norm(wave.density) * scale / power(2 * M_PI * n / box);
        ++waves;
      }
    }
    // Each wave's power scatters by as much as its mean.
    return waves >= 9 && std::abs(std::log(sum / waves)) > 4.5 / std::sqrt(waves);
  };
  // A glass has power of its own in the short waves.
  constexpr int kLong = ParticleScan::kHarmonics;
  return seen.facts.lattice_side > 0
             ? is_far(0, kLong) || is_far(kLong, kLong + ParticleScan::kShortWaves)
             : is_far(0, 3);
}

}  // namespace gpusim
