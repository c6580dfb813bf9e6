#include "sim/plan/lattice_correction.hpp"

#include <cmath>

#include "sim/cosmology/background.hpp"

namespace gpusim {

namespace {

/// At this rms density contrast on the lattice, a halo of 20 particles is a peak of over 5 sigma.
constexpr double kLastSmoothSigma = 0.5;

/// Of the linear field today, from the box's fundamental to the lattice's Nyquist frequency. It
/// enters the force, so stored runs resume with their bits only under this very sum.
double sigma_on_lattice(const InputFacts& facts) {
  constexpr int kPoints = 128;
  const auto power = facts.linear.spectrum_today();
  const double step = std::log(facts.lattice_side) / kPoints;
  double variance = 0;
  for (int point = 0; point < kPoints; ++point) {
    const double k = M_PI / facts.universe.box_size * std::exp((point + 0.5) * step);
    variance += k * k * k * power(k) / (2 * M_PI * M_PI) * step;
  }
  return std::sqrt(variance);
}

}  // namespace

LatticeCorrection::LatticeCorrection(const Config& config, const InputFacts& facts) {
  if (!config.corrects_lattice() || config.time.steps == 0 ||
      !has_smooth_start(*config.gravity.mesh, facts))
    return;
  cosmology_ = *facts.universe.cosmology;
  lattice_side_ = facts.lattice_side;
  const Background background(cosmology_);
  sigma_by_growth_ = sigma_on_lattice(facts) / background.growth(1).first;
  const auto is_smooth = [&](double a) {
    return sigma_by_growth_ * background.growth(a).first < kLastSmoothSigma;
  };
  // The end may not depend on time.end, since a finished run can be continued.
  double smooth = *config.time.start;
  if (!is_smooth(smooth)) return;
  end_ = std::max(smooth, 1.0);
  for (int halving = 0; halving < 12; ++halving) {
    const double middle = std::sqrt(smooth * end_);
    (is_smooth(middle) ? smooth : end_) = middle;
  }
}

std::optional<LatticeFilter> LatticeCorrection::filter_at(double a) const {
  if (end_ == 0 || a >= end_) return std::nullopt;
  return lattice_filter(lattice_side_ / 2.0,
                        sigma_by_growth_ * Background(cosmology_).growth(a).first);
}

bool has_smooth_start(int mesh, const InputFacts& facts) {
  return facts.universe.cosmology && facts.lattice_side >= 8 && mesh % facts.lattice_side == 0;
}

}  // namespace gpusim
