#include "sim/lightcone/cone_geometry.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "sim/cosmology/background.hpp"
#include "sim/lightcone/box_shells.hpp"

namespace gpusim {
namespace {

constexpr double kNodeSpacing = 1.0 / 16;  // In ln a.

/// No particle is faster than this share of light.
constexpr double kFastest = 0.1;

constexpr int kTerms = ConeSweep::Curve::kTerms;
using AtNodes = std::array<double, kTerms>;

double chebyshev_node(int i) { return std::cos(M_PI * (i + 0.5) / kTerms); }

/// Through values at Chebyshev's nodes.
ConeSweep::Curve polynomial_through(AtNodes values) {
  for (int order = 1; order < kTerms; ++order) {
    for (int i = kTerms - 1; i >= order; --i)
      values[i] = (values[i] - values[i - 1]) / (chebyshev_node(i) - chebyshev_node(i - order));
  }
  // From Newton's form to powers.
  for (int i = kTerms - 2; i >= 0; --i) {
    for (int power = i; power < kTerms - 1; ++power)
      values[power] -= chebyshev_node(i) * values[power + 1];
  }
  ConeSweep::Curve curve;
  std::ranges::transform(values, curve.terms, [](double term) { return static_cast<float>(term); });
  return curve;
}

}  // namespace

// Hermite's cubic between two nodes.
double ConeGeometry::Table::at(double log_a) const {
  const double place = log_a / kNodeSpacing - first;
  const auto i =
      static_cast<std::size_t>(std::clamp(place, 0.0, static_cast<double>(values.size() - 2)));
  const double t = place - static_cast<double>(i), rise = values[i + 1] - values[i];
  const double bend =
      (1 - t) * (kNodeSpacing * slopes[i] - rise) - t * (kNodeSpacing * slopes[i + 1] - rise);
  return values[i] + t * rise + t * (1 - t) * bend;
}

double ConeGeometry::Table::slope_at(double log_a) const {
  constexpr double kStep = 1e-5;
  return (at(log_a + kStep) - at(log_a - kStep)) / (2 * kStep);
}

/// By Newton's method from the nearest node, so that the table's extent has no say in the bits.
double ConeGeometry::Table::inverse(double value) const {
  const auto nearest =
      std::ranges::min_element(values, {}, [&](double each) { return std::abs(each - value); });
  double log_a = kNodeSpacing * static_cast<double>(first + (nearest - values.begin()));
  for (int round = 0; round < 4; ++round) log_a -= (at(log_a) - value) / slope_at(log_a);
  return log_a;
}

ConeGeometry::ConeGeometry(const Plan& plan)
    : plan_(plan), depth_(cone_depth(plan)), shells_(box_shells(plan)) {
  const Background background(*plan.universe.cosmology);
  distance_.first = growth_.first =
      static_cast<int>(std::floor(std::log(*plan.config.time.start) / kNodeSpacing)) - 1;
  const auto last =
      static_cast<int>(std::ceil(std::log(std::max(*plan.config.time.end, 1.0)) / kNodeSpacing));
  for (int node = distance_.first; node <= last + 1; ++node) {
    const double a = std::exp(node * kNodeSpacing);
    const Growth growth = background.growth(a);
    distance_.values.push_back(distance_to(plan, a));
    distance_.slopes.push_back(-hubble_distance(plan) / (a * background.expansion_rate(a)));
    growth_.values.push_back(growth.first);
    growth_.slopes.push_back(growth.first * growth.first_rate);
  }
}

double ConeGeometry::scale_factor_at(double distance) const {
  return std::exp(distance_.inverse(distance));
}

double ConeGeometry::log_time(const DriftSpan::Instant& instant) const {
  if (instant.before == instant.after) return std::log(instant.before);
  return growth_.inverse(
      std::midpoint(growth_.at(std::log(instant.before)), growth_.at(std::log(instant.after))));
}

bool ConeGeometry::meets(const DriftSpan& span) const {
  return distance_.at(log_time(span.from)) > 0 && distance_.at(log_time(span.to)) < depth_;
}

ConeSweep ConeGeometry::whole_sweep(const DriftSpan& span) const {
  const Universe& universe = plan_.universe;
  const Background background(*universe.cosmology);
  const double unit = plan_.scales.length;
  const double from = log_time(span.from), to = log_time(span.to);
  const double outer = distance_.at(from), inner = distance_.at(to);
  const double margin = kFastest * (outer - inner);
  const double rounding = 1e-6 * (outer + universe.box_size);
  // A first guess of a crossing's distance lies a little outside the sweep.
  const double low = std::max(inner, 0.0) - margin / 10;
  const double high = std::min(outer, depth_) + margin / 10;

  AtNodes shares, times, speeds;
  const double grown = growth_.at(to) - growth_.at(from);
  for (int i = 0; i < kTerms; ++i) {
    const double log_a =
        distance_.inverse(std::midpoint(low, high) + chebyshev_node(i) * (high - low) / 2);
    times[i] = std::exp(log_a);
    shares[i] = (growth_.at(log_a) - growth_.at(from)) / grown;
    speeds[i] = unit * times[i] * universe.hubble_constant * background.expansion_rate(times[i]) *
                growth_.slope_at(log_a) / grown;
  }
  const auto internal = [&](double length) { return static_cast<float>(length / unit); };
  return {.outer = internal(outer),
          .inner = internal(inner),
          .depth = internal(depth_),
          .margin = internal(margin + rounding),
          .rounding = internal(rounding),
          .middle = internal(std::midpoint(low, high)),
          .per_half_width = 1 / internal((high - low) / 2),
          .share = polynomial_through(shares),
          .scale_factor = polynomial_through(times),
          .speed = polynomial_through(speeds),
          .length_unit = static_cast<float>(unit)};
}

std::vector<ConeSweep> ConeGeometry::sweeps(const DriftSpan& span) const {
  const double box = plan_.universe.box_size;
  const auto internal = [&](double x) { return static_cast<float>(x / plan_.scales.length); };
  ConeSweep sweep = whole_sweep(span);
  std::vector<ConeSweep> found;
  for (const BoxShell& shell : shells_) {
    const float near = internal(shell.inner_edge), far = internal(shell.outer_edge);
    if (near >= sweep.outer || (far <= sweep.inner && far < sweep.depth)) continue;
    // Only an edge within the sweep divides it, so that rounding leaves no crossing without a
    // shell.
    sweep.near_edge = near > 0 && near > sweep.inner ? near : -1;
    sweep.far_edge = far < sweep.outer ? far : sweep.depth;
    const auto observer = [&](int axis) {
      return internal(shell.observer[axis] - box * std::floor(shell.observer[axis] / box));
    };
    const auto column = [&](int axis) {
      const auto at = [&](int row) { return static_cast<float>(shell.rotation[3 * row + axis]); };
      return Vec3{at(0), at(1), at(2)};
    };
    sweep.observer = {observer(0), observer(1), observer(2)};
    sweep.axes = {column(0), column(1), column(2)};
    found.push_back(sweep);
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<Vec3> ConeGeometry::copies(const ConeSweep& sweep) const {
  const double box = plan_.internal_box();
  const double longest_move = std::min<double>(sweep.margin, box);
  const double farthest = std::min(sweep.outer, sweep.far_edge) + longest_move;
  const double nearest =
      std::max<double>({sweep.inner - sweep.margin, sweep.near_edge - longest_move, 0});
  const int most = static_cast<int>(farthest / box) + 1;
  std::vector<Vec3> found;
  for (int x = -most; x <= most; ++x) {
    for (int y = -most; y <= most; ++y) {
      for (int z = -most; z <= most; ++z) {
        const Vec3 copy{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)};
        double least2 = 0, most2 = 0;
        for (int axis = 0; axis < 3; ++axis) {
          const double to_centre = std::abs((copy[axis] + 0.5) * box - sweep.observer[axis]);
          least2 += std::pow(std::max(to_centre - box / 2, 0.0), 2);
          most2 += std::pow(to_centre + box / 2, 2);
        }
        if (least2 <= farthest * farthest && most2 >= nearest * nearest) found.push_back(copy);
      }
    }
  }
  return found;
}

}  // namespace gpusim
