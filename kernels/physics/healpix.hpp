#pragma once

#include <cmath>
#include <cstdint>

#include "layouts/particle.hpp"

// HEALPix in RING order, from the equations of Gorski et al. (2005).

namespace gpusim::healpix {

GPUSIM_HD std::int64_t pixel_count(std::int64_t nside) { return 12 * nside * nside; }

struct Located {
  std::uint32_t pixel;
  float clearance;  ///< From the pixel's edges, in its own widths.
};

/// Within |cos theta| <= 2/3: the pixel past so many rising and falling edges.
GPUSIM_HD std::uint32_t belt_pixel(int nside, int up, int down) {
  const int ring = nside + up - down;  // From the belt's first.
  int along = (up + down - nside + 1 + (ring & 1)) / 2;
  along -= along < 4 * nside ? 0 : 4 * nside;
  return 2 * nside * (nside - 1) + 4 * nside * ring + along;
}

/// Likewise in a quarter of a polar cap.
GPUSIM_HD std::uint32_t cap_pixel(int nside, bool is_north, int quarter, int up, int down) {
  const int ring = up + down + 1;  // From the pole.
  const int first = is_north ? 2 * ring * (ring - 1) : 12 * nside * nside - 2 * ring * (ring + 1);
  return static_cast<std::uint32_t>(first + quarter * ring + up);
}

/// Anywhere, with the edges counted across the whole plane, and for up to five quarters.
GPUSIM_HD std::uint32_t pixel_between(int nside, int up, int down) {
  const int less = up < down ? up : down, more = up + down - less;
  if (more - less <= nside) return belt_pixel(nside, up, down);
  const int quarter =
      (less >= nside) + (less >= 2 * nside) + (less >= 3 * nside) + (less >= 4 * nside);
  return cap_pixel(nside, up < down, quarter % 4, less - quarter * nside,
                   (quarter + 2) * nside - 1 - more);
}

template <class Real>
GPUSIM_HD Located locate(int nside, Real x, Real y, Real z) {
  const Real across2 = x * x + y * y, length = std::sqrt(across2 + z * z);
  if (length == 0) return {0, 1};
  const Real cosine = z / length, side = static_cast<Real>(nside);
  Real quarters = std::atan2(y, x) * Real(2 / M_PI);
  quarters += quarters < 0 ? 4 : 0;
  const bool is_in_belt = std::abs(cosine) <= Real(2) / 3;

  // The two families of edges, counted along the azimuth.
  Real rising = side * (quarters + Real(0.5) - Real(0.75) * cosine);
  Real falling = side * (quarters + Real(0.5) + Real(0.75) * cosine);
  const int quarter = quarters < 4 ? static_cast<int>(quarters) : 0;
  if (!is_in_belt) {
    const Real from_pole = side * std::sqrt(3 * across2 / (length * (length + std::abs(z))));
    rising = (quarters - std::floor(quarters)) * from_pole;
    falling = from_pole - rising;
  }
  const auto up = static_cast<int>(rising), down = static_cast<int>(falling);
  const auto to_edge = [](Real lines) {
    return static_cast<float>(std::abs(lines - std::rint(lines)));
  };
  return {is_in_belt ? belt_pixel(nside, up, down) : cap_pixel(nside, z > 0, quarter, up, down),
          fminf(to_edge(rising), to_edge(falling))};
}

/// The pixel that double precision finds, though single serves for all but those beside an edge.
GPUSIM_HD std::uint32_t pixel_of(int nside, const Vec3& direction) {
  const Located quick = locate<float>(nside, direction.x, direction.y, direction.z);
  if (quick.clearance > 2e-6F * static_cast<float>(nside)) return quick.pixel;
  return locate<double>(nside, direction.x, direction.y, direction.z).pixel;
}

}  // namespace gpusim::healpix
