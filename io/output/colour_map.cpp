#include "io/output/colour_map.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace gpusim {
namespace {

struct Oklab {
  double lightness, a, b;
};

/// A spiral about the grey axis, for t from 0 to 1, that stays inside sRGB.
Oklab spiral(double t) {
  const double hue = (262 + 205 * t * t * (2 - t)) * M_PI / 180;
  const double chroma = 0.03 + 0.125 * std::sin(M_PI * t);
  return {0.13 + 0.855 * t, chroma * std::cos(hue), chroma * std::sin(hue)};
}

std::uint8_t encoded(double linear) {
  const double x = std::clamp(linear, 0.0, 1.0);
  const double srgb = x <= 0.0031308 ? 12.92 * x : 1.055 * std::pow(x, 1 / 2.4) - 0.055;
  return static_cast<std::uint8_t>(std::lround(255 * srgb));
}

/// The two matrices define Oklab.
Rgb to_rgb(const Oklab& c) {
  const double l = std::pow(c.lightness + 0.3963377774 * c.a + 0.2158037573 * c.b, 3);
  const double m = std::pow(c.lightness - 0.1055613458 * c.a - 0.0638541728 * c.b, 3);
  const double s = std::pow(c.lightness - 0.0894841775 * c.a - 1.2914855480 * c.b, 3);
  return {encoded(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          encoded(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          encoded(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

std::array<Rgb, 256> equal_steps_along_spiral() {
  constexpr int kSamples = 4096;
  std::vector<double> length_to(kSamples + 1);
  Oklab last = spiral(0);
  for (int i = 1; i <= kSamples; ++i) {
    const Oklab next = spiral(static_cast<double>(i) / kSamples);
    length_to[i] = length_to[i - 1] +
                   std::hypot(next.lightness - last.lightness, next.a - last.a, next.b - last.b);
    last = next;
  }
  std::array<Rgb, 256> colours{};
  for (int i = 0; i < 256; ++i) {
    const auto sample =
        std::lower_bound(length_to.begin(), length_to.end() - 1, length_to.back() * i / 255);
    colours[i] = to_rgb(spiral(static_cast<double>(sample - length_to.begin()) / kSamples));
  }
  return colours;
}

}  // namespace

const std::array<Rgb, 256>& colour_map() {
  static const std::array<Rgb, 256> colours = equal_steps_along_spiral();
  return colours;
}

}  // namespace gpusim
