#pragma once

#include <array>
#include <cstdint>

namespace gpusim {

struct Rgb {
  std::uint8_t red, green, blue;
};

/// From night blue through violet and amber to near white. In the Oklab colour space, its steps
/// are of equal length, and each is lighter than the last.
const std::array<Rgb, 256>& colour_map();

}  // namespace gpusim
