#include "sim/lightcone/sky_picture.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/output/picture_file.hpp"
#include "io/report/html.hpp"
#include "io/report/plot.hpp"
#include "kernels/physics/healpix.hpp"

namespace gpusim {

void SkyPicture::draw(std::span<const float> map, int nside) {
  constexpr int kHeight = kWidth / 2;
  std::vector<float> values(std::size_t{kWidth} * kHeight);
#pragma omp parallel for
  for (int row = 0; row < kHeight; ++row) {
    const double angle = std::asin(1 - (2 * row + 1.0) / kHeight);
    const double z = (2 * angle + std::sin(2 * angle)) / M_PI, across = std::sqrt(1 - z * z);
    for (int column = 0; column < kWidth; ++column) {
      // As on the sky, the longitude rises to the left.
      const double longitude = M_PI * (1 - (2 * column + 1.0) / kWidth) / std::cos(angle);
      values[row * kWidth + column] =
          map[healpix::locate(nside, across * std::cos(longitude), across * std::sin(longitude), z)
                  .pixel];
    }
  }
  std::vector<float> ranked = values;
  const auto quantile = [&](double share) {
    const auto place =
        ranked.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(ranked.size()));
    std::ranges::nth_element(ranked, place);
    return *place;
  };
  darkest = quantile(0.002);
  brightest = quantile(0.998);
  std::vector<std::uint8_t> shades(values.size());
  std::ranges::transform(values, shades.begin(), [&](float value) {
    const double share = brightest > darkest ? (value - darkest) / (brightest - darkest) : 0;
    return static_cast<std::uint8_t>(255 * std::clamp(share, 0.0, 1.0));
  });
  png_base64 = html::base64(as_png(kWidth, shades));
}

std::string SkyPicture::card(const std::string& quantity, double factor) const {
  if (png_base64.empty()) return {};
  const std::string image = fmt::format(
      R"(<img class="sky" alt="{}" width="{}" height="{}" src="data:image/png;base64,{}">)",
      html::escaped(title), kWidth, kWidth / 2, html::escaped(png_base64));
  return html::card(
      title, image + html::colour_bar({quantity}, factor * darkest, factor * brightest), caption);
}

}  // namespace gpusim
