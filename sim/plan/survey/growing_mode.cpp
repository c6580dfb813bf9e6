#include <algorithm>
#include <cmath>
#include <span>

#include "sim/cosmology/background.hpp"
#include "sim/plan/lattice.hpp"
#include "sim/plan/survey/doubts.hpp"

// By continuity, a wave of density grows at the rate -div((1 + delta) v) / a, and in the growing
// mode that is f H delta. The box's longest waves are compared. This needs no forces and no
// lattice, so it serves glasses, zooms and late snapshots alike.

namespace gpusim {
namespace {

/// The waves up to some harmonic: delta, and theta, which is their rate of growth over f H.
struct GrowthFit {
  double density = 0;     ///< The mean |delta|^2.
  double growth = 0;      ///< The mean |theta|^2.
  double product = 0;     ///< The mean of Re(delta theta*).
  double clustering = 0;  ///< The mean k^3 P(k) / (2 pi^2).
  int values = 0;         ///< Real numbers in each field.

  [[nodiscard]] double ratio() const { return std::sqrt(growth / density); }
  [[nodiscard]] double correlation() const { return product / std::sqrt(density * growth); }

  /// By what factor a right ratio may miss 1. Codes differ in their radiation and in whether the
  /// baryons have their own growth, and then come the terms of second order.
  [[nodiscard]] double tolerance() const { return 1.15 + clustering; }

  /// Noise may lie in either field, as a glass's does in delta and thermal motion's in theta. The
  /// true ratio then lies between ratio() times the correlation and ratio() over it.
  [[nodiscard]] bool is_off() const {
    if (ratio() > 5 * tolerance()) return true;
    const double r = correlation();
    const double sure = std::abs(r) - 4 * std::sqrt(std::max(0.0, 1 - r * r) / (values - 1));
    if (!(sure > 0) || clustering > 3) return false;  // One halo may hold all the mass.
    return (r < 0 && clustering < 1) || ratio() * sure > tolerance() ||
           ratio() * tolerance() < sure;
  }
};

GrowthFit fit_growth(const Evidence& seen, int harmonics) {
  const Background background(*seen.universe.cosmology);
  const double a = seen.facts.keys.start;
  const double speed = background.growth(a).first_rate * background.expansion_rate(a) * a *
                       seen.universe.hubble_constant * seen.universe.box_size;
  GrowthFit fit{.values = 6 * harmonics};
  const double weight = 1.0 / (3 * harmonics);
  for (int n = 1; n <= harmonics; ++n) {
    for (const auto& [delta, convergence] : seen.scan.sums.waves[n - 1]) {
      fit.density += weight * std::norm(delta);
      fit.growth += weight * std::norm(convergence / speed);
      fit.product += weight * std::real(delta * std::conj(convergence / speed));
      fit.clustering += weight * 4 * M_PI * n * n * n * std::norm(delta);
    }
  }
  return fit;
}

/// Whether the positions are random. A displaced lattice may have as much power in its longest
/// waves, but then has far less in short ones.
bool is_shot_noise(const ParticleScan::Sums& sums, const GrowthFit& longest) {
  double short_power = 0;
  for (const auto& axes : std::span(sums.waves).last(ParticleScan::kShortWaves)) {
    for (const ParticleScan::Wave& wave : axes)
      short_power += std::norm(wave.density) / (3 * ParticleScan::kShortWaves);
  }
  return std::min(longest.density, short_power) > 0.15 * sums.mass_squares &&
         longest.density < 4 * sums.mass_squares;
}

/// Names the mistake that would give velocities of `ratio` times the right ones.
std::string velocity_slip(double ratio, const Evidence& seen) {
  const double a = seen.facts.keys.start;
  const double h = seen.universe.cosmology->h;
  const bool is_gadget = seen.facts.keys.input->velocity_convention == VelocityConvention::gadget;
  const std::pair<double, std::string_view> slips[] = {
      is_gadget
          ? std::pair(std::sqrt(a), "they are peculiar: input.velocity_convention = \"peculiar\"")
          : std::pair(1 / std::sqrt(a),
                      "they are over sqrt(a): input.velocity_convention = \"gadget\""),
      {1000, "they are in m/s (units.velocity)"},
      {1e5, "they are in cm/s (units.velocity)"},
      {1e-3, "lengths are in kpc/h (units.length)"},
      {h, "they have a factor of h too many, or lengths are without h (input.per_h)"},
      {1 / h, "they lack a factor of h, or lengths already have it (input.per_h)"},
      {-1, "their sign is wrong"}};
  for (const auto& [factor, text] : slips) {
    if (std::abs(ratio / factor - 1) < 0.1) return fmt::format("probably {}", text);
  }
  return "check time.start, units.velocity and their factors of a";
}

}  // namespace

Doubt doubt_growing_mode(const Evidence& seen) {
  if (seen.labels.count < kFewestOfAField || seen.file.blocks.front().velocity.empty())
    return std::nullopt;
  const ParticleScan::Sums& sums = seen.scan.sums;
  const GrowthFit longest = fit_growth(seen, 2);
  constexpr double kRounding = 1e-11;  // Of |delta|^2 on a lattice in single precision.
  const bool is_random = is_shot_noise(sums, longest);
  if (longest.growth < kRounding && (longest.density < kRounding || is_random)) return std::nullopt;
  if (longest.growth == 0) {
    return fmt::format(
        "{}: the velocities are all zero, so the density is not on its growing mode; "
        "input.velocity = \"none\" starts it at rest all the same",
        seen.name());
  }
  constexpr std::string_view kWayOut = "stating input.velocity_convention takes them as they are";
  const double coarsest_side = std::cbrt(seen.labels.total_mass / sums.heaviest);
  double correlation = 0;
  for (const int harmonics : {1, 2, 4, ParticleScan::kHarmonics}) {
    const GrowthFit fit = fit_growth(seen, harmonics);
    if (harmonics > 2 && (4 * harmonics > coarsest_side + 1 || fit.clustering > 0.3)) break;
    if (harmonics == 1 && is_random) continue;  // Six random numbers may agree by chance.
    if (harmonics > 1) correlation = std::max(correlation, fit.correlation());
    if (!fit.is_off()) continue;
    const double ratio = std::copysign(fit.ratio(), fit.product);
    return fmt::format("{}: the velocities are {:.3g} times those of the growing mode; {}; {}",
                       seen.name(), ratio, velocity_slip(ratio, seen), kWayOut);
  }
  if (correlation > 0.6 || is_random || longest.clustering > 0.03) return std::nullopt;
  return fmt::format(
      "{}: the velocities do not follow the growing mode of the positions; check the order of "
      "their rows and axes; {}",
      seen.name(), kWayOut);
}

}  // namespace gpusim
