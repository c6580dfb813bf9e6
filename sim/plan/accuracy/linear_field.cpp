#include "sim/plan/accuracy/linear_field.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "sim/cosmology/background.hpp"

namespace gpusim {
namespace {

double interpolated(std::span<const double> values, double place) {
  const double within = std::clamp(place, 0.0, static_cast<double>(values.size() - 1));
  const std::size_t left = std::min(static_cast<std::size_t>(within), values.size() - 2);
  return std::lerp(values[left], values[left + 1], within - static_cast<double>(left));
}

}  // namespace

LinearField::LinearField(const LinearTheory& linear, double box, double first, double last)
    : cosmology_(linear.cosmology), box_(box), first_(first), last_(std::max(last, 1.01 * first)) {
  const Background background(cosmology_);
  const double today = background.growth(1).first;
  for (int i = 0; i < kTimes; ++i) {
    const double a = first_ * std::pow(last_ / first_, i / (kTimes - 1.0));
    log_growth_[i] = std::log(background.growth(a).first / today);
  }
  const LinearTheory::Curve spectrum = linear.spectrum_today();
  for (int i = 0; i < kWaveNumbers; ++i) {
    k_[i] = M_PI / box * std::exp(i * kLogStep);
    power_[i] = std::pow(k_[i], 3) * spectrum(k_[i]) / (2 * M_PI * M_PI);
    if (i > 0) variance_[i] = variance_[i - 1] + (power_[i - 1] + power_[i]) / 2 * kLogStep;
  }
}

double LinearField::place_of(double k) const { return std::log(k / k_[0]) / kLogStep; }

double LinearField::growth(double a) const {
  return std::exp(
      interpolated(log_growth_, (kTimes - 1) * std::log(a / first_) / std::log(last_ / first_)));
}

double LinearField::power(double k) const { return interpolated(power_, place_of(k)); }

double LinearField::variance_below(double k) const { return interpolated(variance_, place_of(k)); }

double LinearField::variance_in_sphere(double radius) const {
  double sum = 0;
  for (int i = 0; i < kWaveNumbers; ++i) {
    const double x = k_[i] * radius;
    sum += power_[i] * std::pow(3 * (std::sin(x) - x * std::cos(x)) / (x * x * x), 2) * kLogStep;
  }
  return sum;
}

LinearField::Displacements LinearField::displacements(double growth, double spacing) const {
  const double nyquist = place_of(M_PI / spacing);
  Displacements sums;
  for (int i = 0; i < kWaveNumbers; ++i) {
    const double squared = growth * growth * power_[i] / (k_[i] * k_[i]) * kLogStep;
    const double variance = growth * growth * variance_[i];
    const double held = std::clamp(nyquist - i + 0.5, 0.0, 1.0);
    sums.held += held * squared / 3;
    sums.collapsed += held * squared * variance * variance / (1 + variance * variance);
    sums.missing += (1 - held) * squared / (1 + variance);
  }
  return sums;
}

double LinearField::rounding_error(double growth, double spacing) const {
  // Displacements of 100 such units were measured to cost 0.2 %, and of 20 units 5 %.
  const double unit = std::max(0x1p-24 * box_, 0x1p-20 * spacing);
  return 20 * unit * unit / (3 * displacements(growth, spacing).held);
}

}  // namespace gpusim
