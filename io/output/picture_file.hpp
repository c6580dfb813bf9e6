#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace gpusim {

/// What a square picture shows, in the run's units.
struct PictureInfo {
  double time = 0;
  int size = 0;  ///< Pixels along a side.
  double left = 0;
  double bottom = 0;
  double width = 0;
  double darkest = 0;  ///< The mass per area of shade 0; the logarithm is linear in the shade.
  double brightest = 0;
};

/// The bytes of a PNG of any shape, with the same palette.
std::string as_png(int width, std::span<const std::uint8_t> shades);

/// Writes a PNG whose palette is colour_map(). Rows are from the top.
void write_picture(const std::filesystem::path& file, const PictureInfo& info,
                   std::span<const std::uint8_t> shades);

}  // namespace gpusim
