#include "sim/analysis/mode_growth.hpp"

#include <algorithm>
#include <cmath>

// With the kernels of an Einstein-de Sitter universe, the density and the velocity divergence of
// order m follow from the lower orders. The sums are over n = p + q and over m = i + j:
//
//   delta_m(n) = sum theta_i(p) [(2m + 1) alpha delta_j(q) + 2 beta theta_j(q)] / (2m + 3) (m - 1)
//   theta_m(n) = sum theta_i(p) [3 alpha delta_j(q) + 2m beta theta_j(q)] / (2m + 3) (m - 1)
//
// where alpha = n.p / p^2 and beta = n^2 p.q / (2 p^2 q^2). At first order, theta = delta.

namespace gpusim {
namespace {

using Wave = std::array<int, 3>;
using Amplitude = std::complex<double>;

/// The squared wave number up to which LargeModes has whole bins.
constexpr int kLargestSquare = LargeModes::kMost * (LargeModes::kMost + 1);

int dot_product(const Wave& a, const Wave& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/// Calls visit(n) for each wave vector but zero with n^2 up to `largest`.
template <class Visit>
void for_each_wave(int largest, Visit visit) {
  const auto most = static_cast<int>(std::sqrt(largest));
  for (int x = -most; x <= most; ++x) {
    for (int y = -most; y <= most; ++y) {
      for (int z = -most; z <= most; ++z) {
        const Wave n{x, y, z};
        if (const int square = dot_product(n, n); square > 0 && square <= largest) visit(n);
      }
    }
  }
}

struct Term {
  Amplitude delta, theta;
};

/// Adds to `sum`, of order m at p + q, the product of a term at p and one at q.
void couple(int m, const Wave& p, const Term& at_p, const Wave& q, const Term& at_q, Term& sum) {
  const double pp = dot_product(p, p), pq = dot_product(p, q), qq = dot_product(q, q);
  const Amplitude with_delta = (pp + pq) / pp * at_p.theta * at_q.delta;
  const Amplitude with_theta = (pp + 2 * pq + qq) * pq / (2 * pp * qq) * at_p.theta * at_q.theta;
  const double divisor = (2 * m + 3) * (m - 1);
  sum.delta += ((2.0 * m + 1) * with_delta + 2.0 * with_theta) / divisor;
  sum.theta += (3.0 * with_delta + 2.0 * m * with_theta) / divisor;
}

/// Calls visit(p, q) for each pair of the large modes with p + q = n.
template <class Visit>
void for_each_pair(const Wave& n, Visit visit) {
  for_each_wave(kLargestSquare, [&](const Wave& p) {
    const Wave q{n[0] - p[0], n[1] - p[1], n[2] - p[2]};
    if (const int square = dot_product(q, q); square > 0 && square <= kLargestSquare) visit(p, q);
  });
}

}  // namespace

ModeGrowth ModeGrowth::from(const LargeModes& initial, const PowerSpectrum& spectrum, double box) {
  constexpr int kSide = LargeModes::kSide;
  const auto first = [&](const Wave& n) { return Term{initial.at(n), initial.at(n)}; };
  std::vector<Term> seconds(std::size_t{kSide} * kSide * kSide);
  const auto second = [&](const Wave& n) -> Term& {
    return seconds[std::ssize(seconds) / 2 + dot_product(n, {kSide * kSide, kSide, 1})];
  };
  for_each_wave(kLargestSquare, [&](const Wave& n) {
    if (n < Wave{}) return;
    Term& sum = second(n);
    for_each_pair(n,
                  [&](const Wave& p, const Wave& q) { couple(2, p, first(p), q, first(q), sum); });
    second({-n[0], -n[1], -n[2]}) = {std::conj(sum.delta), std::conj(sum.theta)};
  });

  ModeGrowth growth;
  for_each_wave(2, [&](const Wave& n) {
    if (n < Wave{}) return;  // The conjugate of another.
    Term third;
    for_each_pair(n, [&](const Wave& p, const Wave& q) {
      couple(3, p, first(p), q, second(q), third);
      couple(3, p, second(p), q, first(q), third);
    });
    const auto parts = [](const Term& term) {
      return std::array{term.delta.real(), term.delta.imag()};
    };
    growth.modes.push_back({n, {parts(first(n)), parts(second(n)), parts(third)}});
  });
  for (std::size_t bin = LargeModes::kMost; bin < spectrum.size(); ++bin) {
    const double variance =
        static_cast<double>(spectrum[bin].modes) * spectrum[bin].power / std::pow(box, 3);
    growth.damping += 61.0 / 630 * variance / std::pow(spectrum[bin].k * box / (2 * M_PI), 2);
  }
  return growth;
}

ModeGrowth::Comparison ModeGrowth::compare(const LargeModes& measured, double growth) const {
  // The initial modes already hold the higher orders of their own time.
  const double of_second = growth * (growth - 1);
  const double of_third = growth * (growth * growth - 1);
  double expected_power = 0, measured_power = 0, cross_power = 0, third_power = 0, damped_power = 0;
  for (const Mode& mode : modes) {
    const auto order = [&](int m) {
      return Amplitude(mode.orders[m - 1][0], mode.orders[m - 1][1]);
    };
    const Amplitude damped = of_third * damping * dot_product(mode.n, mode.n) * order(1);
    const Amplitude expected =
        growth * order(1) + of_second * order(2) + of_third * order(3) - damped;
    expected_power += std::norm(expected);
    measured_power += std::norm(measured.at(mode.n));
    cross_power += (measured.at(mode.n) * std::conj(expected)).real();
    third_power += std::norm(of_third * order(3));
    damped_power += std::norm(damped);
  }
  // A fit of one factor to the real numbers. What it leaves gives that factor's standard error.
  const double ratio = cross_power / expected_power;
  const double left = std::max(measured_power / expected_power - ratio * ratio, 0.0);
  const double standard_error = std::sqrt(left / (2 * static_cast<double>(modes.size()) - 1));
  // Short modes are not perturbative, and the fifth order is about the third's square.
  return {ratio, 6 * standard_error + std::sqrt(damped_power / expected_power) +
                     2 * third_power / expected_power};
}

}  // namespace gpusim
