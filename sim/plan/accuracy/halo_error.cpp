#include "sim/plan/accuracy/halo_error.hpp"

#include <algorithm>
#include <cmath>

#include "sim/cosmology/background.hpp"

// The coefficients are fitted to the calibration cases of tools/error-survey.

namespace gpusim {

double halo_count_error(const LinearField& field, const Numerics& run, const StepHistory& steps,
                        double a, double members) {
  constexpr double kRarestPeak = 5;
  constexpr double kMargin = 1.15;
  const double lagrangian_radius = run.fine_spacing * std::cbrt(3 * members / (4 * M_PI));
  const double peak_height =
      1.686 / (steps.growth * std::sqrt(field.variance_in_sphere(lagrangian_radius)));
  if (peak_height > kRarestPeak) return 0;
  if (!run.has_tree) return INFINITY;

  const Cosmology& cosmology = field.cosmology();
  const double omega =
      cosmology.omega_m / (a * a * a * std::pow(Background(cosmology).expansion_rate(a), 2));
  const double softening = run.fine_softening / (lagrangian_radius * std::cbrt(omega / 200));
  const double of_softening = 2.5 * softening * softening;
  const double of_particles = 0.5 / members;
  if (run.time.accuracy) return kMargin * (of_softening + of_particles + 0.18 * *run.time.accuracy);
  // Fixed steps do worst by rare halos, whose number is steep in mass, and by old and dense ones.
  // A small softening leaves cores that they cannot follow.
  const double of_steps = 0.033 * std::pow(steps.last_step / 0.01, 0.6) *
                          std::pow(std::max(peak_height, 2.1 / peak_height) / 2, 1.8) *
                          std::max(1.0, std::pow(0.085 / softening, 4));
  // That holds closely for the typical halos of a large box, and to a factor of two elsewhere.
  const bool is_typical = peak_height > 1.25 && peak_height < 1.7 && run.count > 2e6;
  return (is_typical ? 1 : 2) * (of_softening + of_particles + of_steps);
}

}  // namespace gpusim
