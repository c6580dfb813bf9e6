// What a catalogue says of the contents of each group's R200c.

#include <cmath>

#include <boost/math/tools/minima.hpp>

#include "sim/halos/halo_properties.hpp"

namespace gpusim {
namespace {

using GroupProperty = PropertyRegistration<SphereContents>;
using GroupValues = HaloProperty<SphereContents>::Values;

double length_of(const std::array<double, 3>& v) { return std::hypot(v[0], v[1], v[2]); }

/// Of the NFW profile under which the masses of the shells are likeliest, from 1 to 100.
GroupValues concentration(const SphereContents& sphere, const Universe& /*universe*/) {
  const auto misfit = [&](double log_c) {
    const double c = std::exp(log_c);
    double sum = 0, inside = 0;
    for (std::size_t bin = 0; bin < sphere.shares.size(); ++bin) {
      const double x = c * sphere.outer_edges[bin], mass = std::log1p(x) - x / (1 + x);
      if (sphere.shares[bin] > 0) sum -= sphere.shares[bin] * std::log(mass - inside);
      inside = mass;
    }
    return sum + std::log(inside);
  };
  constexpr int kBits = 14;
  return {std::exp(boost::math::tools::brent_find_minima(misfit, 0.0, std::log(100), kBits).first)};
}
const GroupProperty group_concentration({"GroupConcentration", concentration});

/// J / (sqrt(2) M V R), as in Bullock et al. (2001).
GroupValues bullock_spin(const SphereContents& sphere, const Universe& /*universe*/) {
  return {length_of(sphere.angular_momentum) / std::sqrt(2)};
}
const GroupProperty group_spin({"GroupSpin", bullock_spin});

GroupValues offset_ratio(const SphereContents& sphere, const Universe& /*universe*/) {
  return {length_of(sphere.offset)};
}
const GroupProperty group_offset_ratio({"GroupOffsetRatio", offset_ratio});

GroupValues contamination(const SphereContents& sphere, const Universe& /*universe*/) {
  return {sphere.heavy_share};
}
const GroupProperty group_contamination({"GroupContamination", contamination});

}  // namespace
}  // namespace gpusim
