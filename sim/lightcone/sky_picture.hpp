#pragma once

#include <span>
#include <string>

namespace gpusim {

/// A HEALPix map in Mollweide's projection, for the report.
struct SkyPicture {
  static constexpr int kWidth = 720;

  std::string title;
  std::string caption;
  double darkest = 0, brightest = 0;
  std::string png_base64;

  void draw(std::span<const float> map, int nside);
  [[nodiscard]] std::string card() const;
};

}  // namespace gpusim
