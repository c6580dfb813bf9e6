#include "sim/analysis/profiles/disc_picture.hpp"

#include <algorithm>
#include <cmath>

namespace gpusim {

DiscPicture draw_disc(const HostParticles& particles, const Interval& rows, int up, double width) {
  const int size = std::clamp(static_cast<int>(std::sqrt(rows.count) / 2), 48, 512);
  const double pixel = width / size;
  std::vector<double> density(static_cast<std::size_t>(size) * size);
  double mass = 0;
  for (std::int64_t row = rows.first; row < rows.end(); ++row) {  // By cloud in cell.
    mass += particles.labels.mass(row);
    const HostParticles::Vector x = HostParticles::at(particles.positions, row);
    const double across = (size - 1) / 2.0 + x[0] / pixel, down = (size - 1) / 2.0 - x[up] / pixel;
    for (const double i : {std::floor(across), std::floor(across) + 1}) {
      for (const double j : {std::floor(down), std::floor(down) + 1}) {
        if (!(i >= 0 && i < size && j >= 0 && j < size)) continue;
        density[static_cast<std::size_t>(j * size + i)] += particles.labels.mass(row) *
                                                           (1 - std::abs(across - i)) *
                                                           (1 - std::abs(down - j)) / pixel / pixel;
      }
    }
  }
  const double darkest = mass / (32 * width * width);  // The same at all times.
  const double brightest = std::max(std::ranges::max(density), 2 * darkest);
  DiscPicture picture{{.size = size,
                       .left = -width / 2,
                       .bottom = -width / 2,
                       .width = width,
                       .darkest = darkest,
                       .brightest = brightest},
                      std::vector<std::uint8_t>(density.size())};
  std::ranges::transform(density, picture.shades.begin(), [&](double value) {
    const double share =
        value > darkest ? std::log(value / darkest) / std::log(brightest / darkest) : 0;
    return static_cast<std::uint8_t>(std::lround(255 * share));
  });
  return picture;
}

}  // namespace gpusim
