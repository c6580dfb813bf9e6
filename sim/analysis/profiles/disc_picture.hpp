#pragma once

#include "io/output/picture_file.hpp"
#include "sim/analysis/profiles/host_particles.hpp"

namespace gpusim {

struct DiscPicture {
  PictureInfo info;
  std::vector<std::uint8_t> shades;
};

/// The surface density of some rows about the origin, with x to the right and the axis `up`
/// upwards. Its pixels are as fine as their number allows.
DiscPicture draw_disc(const HostParticles& particles, const Interval& rows, int up, double width);

}  // namespace gpusim
