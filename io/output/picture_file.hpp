#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "io/universe.hpp"

namespace gpusim {

/// What a square picture shows, in the run's units.
struct PictureInfo {
  /// The most octaves from `darkest` to `brightest`. Whatever is fainter gets shade 0.
  static constexpr int kMostOctaves = 15;

  double time = 0;
  int size = 0;  ///< Pixels along a side.
  double left = 0;
  double bottom = 0;
  double width = 0;
  double darkest = 0;  ///< The mass per area of shade 0; the logarithm is linear in the shade.
  double brightest = 0;
  Universe universe{};  ///< Only write_picture() records it, and no checkpoint does.
};

/// The bytes of a PNG of any shape, with the same palette.
std::string as_png(int width, std::span<const std::uint8_t> shades);

/// The bytes of a square one, with the text entries that calibrate it.
std::string as_png(const PictureInfo& info, std::span<const std::uint8_t> shades);

/// The shades in such bytes; none if they are damaged, or not of a picture of this size.
std::vector<std::uint8_t> shades_of(const std::string& png, int size);

/// Writes a PNG whose palette is colour_map(). Rows are from the top.
void write_picture(const std::filesystem::path& file, const PictureInfo& info,
                   std::span<const std::uint8_t> shades);

}  // namespace gpusim
