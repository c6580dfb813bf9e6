#include "sim/initial/galaxy/planar_motion.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/erf.hpp>

#include "sim/initial/galaxy/disc_field.hpp"

namespace gpusim {
namespace {

constexpr int kRingCount = DiscField::kRings;
constexpr double kPi = std::numbers::pi;
using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

/// The ring below a fraction of one, and how far it is from there to the next.
std::pair<int, double> between_rings(double ring) {
  const int below = std::clamp(static_cast<int>(ring), 0, kRingCount - 2);
  return {below, ring - below};
}

/// At one place and speed, the direction psi from that of the rotation has the weight
/// exp(k (cos psi - 1)), with k = R speed / lambda.
struct Directions {
  double weight;  ///< Its mean.
  double radial;  ///< The mean of sin^2 psi.
};

Directions directions(double k) {
  if (k < 1e-8) return {1, 0.5};
  if (k > 500) return {(1 + 0.125 / k) / std::sqrt(2 * kPi * k), (1 - 0.5 / k) / k};
  const double i0 = boost::math::cyl_bessel_i(0, k, InDouble());
  return {i0 * std::exp(-k), boost::math::cyl_bessel_i(1, k, InDouble()) / (k * i0)};
}

double draw_direction(double k, RowRandom& random) {
  const double width = k < 1 ? INFINITY : kPi / (2 * std::sqrt(k));  // Of a Gaussian above it.
  for (;;) {
    const double psi = k < 1 ? kPi * (2 * random.uniform() - 1) : width * random.normal();
    const double exponent = std::pow(psi / width, 2) / 2 - 2 * k * std::pow(std::sin(psi / 2), 2);
    if (std::abs(psi) <= kPi && random.uniform() < std::exp(exponent)) return psi;
  }
}

/// Kept above 0, so that a field without stable orbits can still be refused in words.
double epicycle(const std::vector<double>& speed2, int ring) {
  return std::sqrt(std::max(epicycle2(speed2, ring),
                            0.01 * speed2[ring] / std::pow(DiscField::radius_of(ring), 2)));
}

}  // namespace

double normal_quantile(double share) {
  return -std::numbers::sqrt2 *
         boost::math::erfc_inv(2 * std::clamp(share, 1e-15, 1 - 1e-15), InDouble());
}

double disc_surface_density(int ring) { return std::exp(-DiscField::radius_of(ring)) / (2 * kPi); }

double disc_ring_mass(int ring) {
  return 2 * kPi * std::pow(DiscField::radius_of(ring), 2) * DiscField::kRingStep *
         disc_surface_density(ring);
}

double epicycle2(const std::vector<double>& speed2, int ring) {
  const int in = std::max(ring - 1, 0), out = std::min(ring + 1, kRingCount - 1);
  const double slope = (speed2[out] - speed2[in]) / ((out - in) * DiscField::kRingStep);
  return (2 * speed2[ring] + slope) / std::pow(DiscField::radius_of(ring), 2);
}

PlanarMotion::PlanarMotion(std::vector<double> speed2, const std::vector<double>& dispersion)
    : speed2_(std::move(speed2)), potential_(kRingCount), rings_(kRingCount) {
  constexpr int kRounds = 40;
  for (int i = 1; i < kRingCount; ++i)
    potential_[i] = potential_[i - 1] + DiscField::kRingStep * (speed2_[i - 1] + speed2_[i]) / 2;
  for (int i = 0; i < kRingCount; ++i) {  // What is right for a cold disc.
    const double omega = std::sqrt(speed2_[i]) / DiscField::radius_of(i);
    const double lambda = dispersion[i] * dispersion[i] / omega;
    rings_[i].log_lambda = std::log(lambda);
    rings_[i].log_f = std::log(disc_surface_density(i) / (kPi * lambda * epicycle(speed2_, i)));
  }
  const std::vector<Ring> first_guess = rings_;
  for (int i = kFirstRing; i <= kLastRing; ++i) lay_out_bands(i, dispersion[i]);
  for (int round = 0; round <= kRounds; ++round) {
    if (round > 0) improve_fit(dispersion, first_guess);
#pragma omp parallel for schedule(dynamic, 4)
    for (int i = kFirstRing; i <= kLastRing; ++i) find_moments(i);
  }
  for (int i = kFirstRing; i <= kLastRing; ++i) {
    const Ring& ring = rings_[i];
    misfit_.density += disc_ring_mass(i) * std::abs(ring.density / disc_surface_density(i) - 1);
    misfit_.dispersion +=
        disc_ring_mass(i) * std::abs(std::sqrt(ring.pressure / ring.density) / dispersion[i] - 1);
  }
}

double PlanarMotion::speed2_at(double ring) const {
  const auto [below, part] = between_rings(ring);
  return std::lerp(speed2_[below], speed2_[below + 1], part);
}

double PlanarMotion::energy_at(double ring) const {
  const auto [below, part] = between_rings(ring);
  const double speed2 = speed2_at(ring);
  return potential_[below] + DiscField::kRingStep * part * (speed2_[below] + speed2) / 2 +
         speed2 / 2;
}

/// The bands crowd within an epicycle of the ring. They start at under half its radius, where even
/// Kepler's circular orbit has too little energy to reach it.
void PlanarMotion::lay_out_bands(int ring, double dispersion) {
  const double radius = DiscField::radius_of(ring);
  const double width =
      std::min(dispersion / (epicycle(speed2_, ring) * radius), 0.5) / DiscField::kRingStep;
  const double first = std::asinh(-kFirstRing / width);
  const double last = std::asinh((kRingCount - 1 - ring) / width);
  const auto guide_of = [&](double band) {
    return ring + width * std::sinh(std::lerp(first, last, band / kBands));
  };
  const auto square_of = [&](double band) {
    return std::max(0.0, 2 * (energy_at(guide_of(band)) - potential_[ring]));
  };
  for (int k = 0; k < kBands; ++k) {
    Band band{square_of(k), square_of(k + 1), std::sqrt(square_of(k + 0.5)), guide_of(k + 0.5)};
    band.deficit =
        std::max(0.0, DiscField::radius_of(band.guide) * std::sqrt(speed2_at(band.guide)) -
                          radius * band.speed);
    if (band.high2 > band.low2) rings_[ring].bands.push_back(band);
  }
}

void PlanarMotion::find_moments(int ring) {
  constexpr double kNegligible = 60;  // As an exponent.
  const double radius = DiscField::radius_of(ring);
  Ring& own = rings_[ring];
  own.shares.clear();
  own.density = own.pressure = own.rotation2 = 0;
  for (Band& band : own.bands) {
    const auto [below, part] = between_rings(band.guide);
    const Ring &in = rings_[below], &out = rings_[below + 1];
    band.lambda = std::exp(std::lerp(in.log_lambda, out.log_lambda, part));
    band.density = band.pressure = 0;
    if (const double exponent = band.deficit / band.lambda; exponent < kNegligible) {
      const auto [weight, radial] = directions(radius * band.speed / band.lambda);
      band.density = kPi * (band.high2 - band.low2) * weight *
                     std::exp(std::lerp(in.log_f, out.log_f, part) - exponent);
      band.pressure = band.density * band.speed * band.speed * radial;
    }
    own.shares.push_back(own.density += band.density);
    own.pressure += band.pressure;
    own.rotation2 += band.density * band.speed * band.speed - band.pressure;
  }
  own.rotation2 /= own.density;
}

/// As in Lucy's deconvolution, each energy is corrected by the mean error of the rings that its
/// orbits visit.
void PlanarMotion::improve_fit(const std::vector<double>& dispersion,
                               const std::vector<Ring>& first_guess) {
  constexpr double kLeeway = 3;  // Of ln lambda.
  struct Mean {
    double sum = 0, weight = 0;
    void add(double value, double share) { sum += share * value, weight += share; }
    [[nodiscard]] double value() const { return weight > 0 ? sum / weight : 0; }
  };
  std::vector<Mean> too_light(kRingCount), too_cold(kRingCount);
  for (int i = kFirstRing; i <= kLastRing; ++i) {
    const Ring& ring = rings_[i];
    const double light = std::log(disc_surface_density(i) / ring.density);
    const double cold = std::log(dispersion[i] * dispersion[i] * ring.density / ring.pressure);
    const double mass = disc_ring_mass(i);
    for (const Band& band : ring.bands) {
      const auto [below, part] = between_rings(band.guide);
      for (const auto& [guide, share] : {std::pair{below, 1 - part}, {below + 1, part}}) {
        too_light[guide].add(light, share * mass * band.density / ring.density);
        too_cold[guide].add(cold, share * mass * band.pressure / ring.pressure);
      }
    }
  }
  for (int i = 0; i < kRingCount; ++i) {
    Ring& ring = rings_[i];
    const double guess = first_guess[i].log_lambda;
    const double before = ring.log_lambda;
    ring.log_lambda = std::clamp(before + too_cold[i].value(), guess - kLeeway, guess + kLeeway);
    ring.log_f += too_light[i].value() - (ring.log_lambda - before);  // The density goes as both.
  }
}

double PlanarMotion::trend_with_energy(int ring, const std::vector<double>& values) const {
  const Ring& own = rings_[ring];
  double sum = 0, moment = 0;
  for (std::size_t k = 0; const Band& band : own.bands) {
    const auto [below, part] = between_rings(band.guide);
    const double term = band.density * std::lerp(values[below], values[below + 1], part);
    sum += term;
    moment += term * normal_quantile((own.shares[k++] - band.density / 2) / own.density);
  }
  return moment / sum;
}

std::array<double, 2> PlanarMotion::draw(int ring, double share, RowRandom& random) const {
  const Ring& own = rings_[ring];
  const auto place = std::ranges::lower_bound(own.shares, share * own.density);
  const Band& band = own.bands[place - own.shares.begin()];
  const double speed = std::sqrt(std::lerp(band.low2, band.high2, random.uniform()));
  const double psi = draw_direction(DiscField::radius_of(ring) * speed / band.lambda, random);
  return {speed * std::sin(psi), speed * std::cos(psi)};
}

}  // namespace gpusim
